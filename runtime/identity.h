/* Who this process is: its ids, and what it shares with its relatives. */
#ifndef RUNTIME_IDENTITY_H
#define RUNTIME_IDENTITY_H

#include <sys/types.h>

#include "base/id.h"

/* The counts in memory are this process's: at the start, and after a fork. */
void rt_own_process(void);

/*
 * False in a child that had no fork handler, after vfork() or a raw clone(). It
 * cannot tell its parent's counts from its own, and writes nothing. Without
 * RT_SIGNAL a child of vfork() passes for its parent.
 */
bool rt_process_is_ours(void);

/* Whether this is such a child, and has memory of its own. */
bool rt_process_is_copy(void);

/* Without RT_SIGNAL, the last process id that was known. */
pid_t rt_process_id(void);
pid_t rt_thread_id(void);

/* False if it cannot be told. */
bool rt_thread_is_gone(pid_t id);

/* Shared by a process and all its descendants, once it has any. */
struct rt_family {
	uint64_t tables_digest; /* see tables.c */
	uint64_t tables_sent;
	uint64_t ids; /* a number for each, where randomness cannot be had */
};

struct rt_family *rt_family(void);

/* Call these before a fork, and before RT_FILES is lost. */
void rt_family_share(void);
void rt_ids_prepare(void);

void rt_new_id(struct id *id);

#endif
