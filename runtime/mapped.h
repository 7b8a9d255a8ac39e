/*
 * A live file of any kind (see raw/live.h): in the spool, mapped, and locked
 * for as long as we live. Failures are negative errnos. All of these need
 * RT_FILES unless they say otherwise.
 */
#ifndef RUNTIME_MAPPED_H
#define RUNTIME_MAPPED_H

#include "runtime/io.h"
#include "runtime/names.h"
#include "runtime/raw/live.h"

struct rt_mapped {
	struct raw_live_header *header; /* the first page; NULL if none */
	struct rt_kept kept;
	struct rt_names *names; /* set by the caller */
};

/* Needs the lock. */
int rt_mapped_create(struct rt_mapped *file, enum raw_live_kind kind);

/* Map a part, with its disk space reserved; at `*address` unless that is NULL.
 */
int rt_mapped_map(const struct rt_mapped *file, void **address, uint64_t offset,
		  size_t size);

/* Write to a part that is mapped: far faster than a page fault for each page.
 */
int rt_mapped_write(const struct rt_mapped *file, const void *bytes,
		    uint64_t offset, size_t size);

/* Only reserve the space. */
int rt_mapped_reserve(const struct rt_mapped *file, uint64_t offset,
		      size_t size);

/* A child of fork() goes on using the file. Needs no rights. */
void rt_mapped_join(const struct rt_mapped *file);

/* Without RT_FILES this does nothing. */
void rt_mapped_unlink(const struct rt_mapped *file);

/*
 * A write to `address` has raised SIGBUS, as on a copy-on-write file system,
 * which cannot honour a reservation. Put a private copy in its page's place.
 */
bool rt_mapped_rescue(void *address);

#endif
