/*
 * Continuous mode: nodes lie in a mapped file, which a collector recovers once
 * the process is gone. If the disk is full, nodes go to private memory. All of
 * these need the lock, and do nothing if the mode is off.
 */
#ifndef RUNTIME_CONTINUOUS_H
#define RUNTIME_CONTINUOUS_H

#include "runtime/tree.h"

/* Turn it on, with a new file. A failure is reported and leaves it off. */
void rt_continuous_start(void);

bool rt_continuous_is_on(void);

/*
 * Replace the file's checkpoint (see raw/live.h) in one step. If there is no
 * room, or no `written`, the file is void until the next one: it must never
 * repeat counts.
 */
void rt_continuous_checkpoint(const struct raw_profile *written,
			      const struct raw_profile *merged,
			      const void *pending, size_t pending_size,
			      const struct raw_memory *scratch);

/* The pending dump went out, or else the checkpoint before it holds again. */
void rt_continuous_finish_dump(bool delivered);

/* Nothing in the file is wanted any more, and no other thread counts. */
void rt_continuous_remove(void);

/* Undo that, if it was done. The new file needs a checkpoint. */
bool rt_continuous_restore(void);

/*
 * In the child of a fork: turn the mode off, and put private memory under the
 * parent's nodes. Only those of `tree` are copied; the rest become zeros.
 */
void rt_continuous_leave(const struct rt_tree *tree);

/* Once it is on again, move those nodes to the file. Only their thread may. */
void rt_continuous_attach(void);

/*
 * As rt_mapped_rescue(), if the address is ours, which ends the mode. Needs no
 * lock.
 */
bool rt_continuous_rescue(void *address);

#endif
