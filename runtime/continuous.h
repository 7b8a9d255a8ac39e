/*
 * Continuous mode: nodes lie in a mapped file, which a collector recovers once
 * the process is gone. Disk space is reserved before it is mapped, so a full
 * disk raises no SIGBUS; nodes then go to private memory. All of these need the
 * lock, and do nothing if the mode is off.
 */
#ifndef RUNTIME_CONTINUOUS_H
#define RUNTIME_CONTINUOUS_H

#include "runtime/tree.h"

/* Turn it on. A failure is reported and leaves it off. */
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

/* Nothing in the file is wanted any more. */
void rt_continuous_remove(void);

/*
 * In the child of a fork: put a file of its own, void for now, under the same
 * addresses. Only the nodes of `tree` are copied; the rest become zeros.
 */
void rt_continuous_after_fork(const struct rt_tree *tree);

#endif
