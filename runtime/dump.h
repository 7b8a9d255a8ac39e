/*
 * From the threads' trees to profiles. Counters are never zeroed, since their
 * threads may be adding to them: we remember the sums that were last written or
 * reset, and take the difference. Functions that return an int give 0 or a
 * negative errno, and take the lock unless they say otherwise.
 */
#ifndef RUNTIME_DUMP_H
#define RUNTIME_DUMP_H

#include "runtime/arena.h"
#include "runtime/raw/sum.h"

/* One profile in the making. Release `arena` and it is gone. */
struct rt_dump {
	struct rt_arena arena;
	struct raw_memory memory;
	struct raw_sum sum;
	struct raw_profile profile;
	const void *bytes; /* the profile, encoded */
	size_t size;
	struct raw_codec codec;
};

enum rt_occasion {
	RT_ASKED,
	RT_PERIODIC, /* only if anything is new */
	RT_LEAVING,  /* likewise, and the process may well end here */
	RT_LAST,     /* likewise, and nothing is written after it */
};

/*
 * Hand `deliver` all that has not been written. If that fails, the next dump
 * carries it. The caller holds the lock.
 */
int rt_dump_write(enum rt_occasion occasion,
		  int (*deliver)(struct rt_dump *dump, void *context),
		  void *context);

/* Set `bytes` and `size` from `profile`. Needs the lock. */
int rt_dump_encode(struct rt_dump *dump);

/* Decode a profile of this build into the dump's memory. Needs the lock. */
int rt_dump_load(struct rt_dump *dump, struct raw_profile *profile,
		 const void *bytes, size_t size);

/* Room for the next dump, if the program does not do much more first. */
size_t rt_dump_size(void);

/* Set `profile` to all since the last reset. Release the dump in any case. */
int rt_dump_snapshot(struct rt_dump *dump);

/* Start snapshots afresh and, with `discard`, dumps too. */
int rt_dump_reset(bool discard);

/* Check a profile and, with `apply`, add it to this process's counts. */
int rt_dump_merge(const void *buffer, size_t size, bool apply);

/* Bring the live file's header and tables up to date. Needs the lock. */
void rt_dump_checkpoint(void);

/*
 * Begin with no history: at the start, and in the child of a fork. The caller
 * holds the lock or is the only thread.
 */
void rt_dump_begin(void);

#endif
