/* A scratch store and seeded random profiles, for the store's tests. */
#ifndef TESTS_UNIT_STORE_FIXTURE_H
#define TESTS_UNIT_STORE_FIXTURE_H

#include "store/db/upkeep.h"
#include "store/db/view.h"

#include <criterion/criterion.h>

/* Each test is a process of its own, so these are its own too. */
extern struct ctxprof_error fixture_err;
extern struct db *fixture_db;
extern char fixture_path[];

#define OK(call) cr_assert_eq(call, CTXPROF_OK, "%s", fixture_err.message)

void fixture_open(void);
void fixture_remove(void);

/* Contexts and links of 40 functions, whose paths overlap between seeds. */
void fixture_profile(struct profile *profile, unsigned seed, size_t nodes,
		     uint64_t time);

enum ctxprof_status fixture_commit(const struct profile *profile);

/* A snapshot and a view of all its series. Closing accepts a failed open. */
struct fixture_view {
	struct db_snapshot *snapshot;
	struct db_view *view;
};

enum ctxprof_status fixture_view_open(struct fixture_view *open,
				      struct db_period period,
				      uint64_t half_life);
void fixture_view_close(struct fixture_view *open);

/* All that the store has in `period`, with names. */
enum ctxprof_status fixture_load(struct profile *profile,
				 struct db_period period);

/* Fills in its `weights`. */
void fixture_weigh(struct profile *profile);

/* Whether they have the same nodes and counts. Sorts both. */
bool fixture_same(struct profile *a, struct profile *b);

/* Asserts that the store holds just `expected`, and that it verifies. */
void fixture_expect(struct profile *expected);

enum ctxprof_status fixture_verify(void);

#endif
