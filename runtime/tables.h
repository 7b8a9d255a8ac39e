/*
 * When function tables go with a profile. A store may lose one at any time, and
 * cannot ask for it. So small tables go with every profile, large ones as often
 * as a small share of bandwidth allows, and any with the last. All of these
 * need the lock.
 */
#ifndef RUNTIME_TABLES_H
#define RUNTIME_TABLES_H

#include "runtime/raw/raw.h"

/* Of all modules together. */
size_t rt_tables_size(void);

bool rt_tables_are_due(bool is_last);

/* Whether the last profile went without them. */
bool rt_tables_are_owed(void);

/* Give the profile all tables. False if out of memory. */
bool rt_tables_attach(struct raw_profile *profile,
		      const struct raw_memory *memory);

/* A profile has gone out, with or without them. */
void rt_tables_note(const struct raw_profile *profile, bool is_last);

void rt_tables_after_fork(void);

#endif
