/*
 * Continuous mode: nodes lie in a mapped file, which a collector recovers once
 * the process is gone. Disk space is reserved before it is mapped, so a full
 * disk raises no SIGBUS; nodes then go to private memory. All of these need the
 * lock, and do nothing if the mode is off.
 */
#ifndef CTXPROF_RUNTIME_CONTINUOUS_H
#define CTXPROF_RUNTIME_CONTINUOUS_H

#include "runtime/tree.h"

/* Turn it on. A failure is reported and leaves it off. */
void ctxprof_continuous_start(void);

bool ctxprof_continuous_is_on(void);

/*
 * Replace the file's ledger (see raw/live.h) in one step. If there is no room,
 * or no `written`, the file is void until the next one: it must never repeat
 * counts.
 */
void ctxprof_continuous_note(const struct ctxprof_raw_profile *written,
			     const struct ctxprof_raw_profile *merged,
			     const void *pending, size_t pending_size,
			     const struct ctxprof_raw_memory *scratch);

/* The pending dump went out, or else the ledger before it holds again. */
void ctxprof_continuous_settle(bool delivered);

/* Nothing in the file is wanted any more. */
void ctxprof_continuous_remove(void);

/*
 * In the child of a fork: put a file of its own, void for now, under the same
 * addresses. Only the nodes of `tree` are copied; the rest become zeros.
 */
void ctxprof_continuous_after_fork(const struct ctxprof_tree *tree);

#endif
