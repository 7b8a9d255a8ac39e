/*
 * The time that a store has reason to believe. Retention and the memory of ids
 * go by it, so that a wrong clock removes nothing. It follows the system's
 * clock forwards, but no faster than twice the time that the kernel has counted
 * meanwhile, which nobody can set.
 */
#ifndef STORE_DB_CLOCK_H
#define STORE_DB_CLOCK_H

#include "store/db/schema.h"

/* Bring a store's clock up to the present. */
void db_clock_advance(struct db_clock *clock);

/* The system's time, unless that is further ahead than the store believes. */
uint64_t db_clock_past(const struct db_clock *clock);

/* The system's time, unless that is behind what the store has seen. */
uint64_t db_clock_present(const struct db_clock *clock);

#endif
