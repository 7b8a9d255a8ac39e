/* A scratch store and seeded random profiles, for the store's tests. */
#ifndef TESTS_UNIT_STORE_FIXTURE_H
#define TESTS_UNIT_STORE_FIXTURE_H

#include "store/db/upkeep.h"
#include "store/db/view.h"

#include <criterion/criterion.h>

/* Each test is a process of its own, so these are its own too. */
extern struct ctxprof_error fixture_err;
extern struct ctxprof_db *fixture_db;
extern char fixture_path[];

#define OK(call) cr_assert_eq(call, CTXPROF_OK, "%s", fixture_err.message)

void fixture_open(void);
void fixture_remove(void);

/* Contexts and links of 40 functions, whose paths overlap between seeds. */
void fixture_profile(struct ctxprof_profile *profile, unsigned seed,
		     size_t nodes, uint64_t time);

enum ctxprof_status fixture_commit(const struct ctxprof_profile *profile);

/* A snapshot and a view of all its series. Closing accepts a failed open. */
struct fixture_view {
	struct ctxprof_snapshot *snapshot;
	struct ctxprof_view *view;
};

enum ctxprof_status fixture_view_open(struct fixture_view *open,
				      struct ctxprof_period period,
				      uint64_t half_life);
void fixture_view_close(struct fixture_view *open);

/* All that the store has in `period`, with names. */
enum ctxprof_status fixture_load(struct ctxprof_profile *profile,
				 struct ctxprof_period period);

/* Whether they have the same nodes and counts. Sorts both. */
bool fixture_same(struct ctxprof_profile *a, struct ctxprof_profile *b);

/* Asserts that the store holds just `expected`, and that it verifies. */
void fixture_expect(struct ctxprof_profile *expected);

enum ctxprof_status fixture_verify(void);

#endif
