#include "tests/unit/store/fixture.h"

#include "store/db/txn.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

struct ctxprof_error fixture_err;
struct db *fixture_db;
char fixture_path[] = "/tmp/ctxprof-test-XXXXXX";

void fixture_open(void)
{
	cr_assert(mkdtemp(fixture_path));
	OK(db_open(&fixture_db, fixture_path, DB_CREATE, &fixture_err));
}

static int remove_entry(const char *path, const struct stat *info, int type,
			struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

void fixture_remove(void)
{
	db_close(fixture_db);
	nftw(fixture_path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static uint32_t pick(unsigned *seed, size_t limit)
{
	return (uint32_t)((size_t)rand_r(seed) % limit);
}

static struct node pick_node(struct profile *profile, unsigned *seed)
{
	const uint32_t guid = 1 + pick(seed, profile->nodes.count < 3 ? 3 : 40);
	/* Function 7 has two shapes, and function 8 spans several chunks. */
	const struct function function = {
		.guid = guid,
		.shape = guid == 7 ? pick(seed, 2) : 0,
		.counters = guid == 8 ? 1100 : 1 + guid % 5,
	};
	struct node node = {
		.kind = pick(seed, 4) ? NODE_ROOT : NODE_FLAT,
		.parent = NO_INDEX,
	};

	if (profile->nodes.count >= 3) {
		const uint32_t parent = pick(seed, profile->nodes.count);
		const struct node *above = &profile->nodes.items[parent];

		if (node_is_context(above)) {
			node.parent = parent;
			node.site = pick(seed, 2);
			node.kind = above->kind == NODE_FLAT || !pick(seed, 8)
					    ? NODE_LINK_FLAT
					    : NODE_CALL;
		}
	}
	node.target = node_is_context(&node)
			      ? profile_intern_function(profile, &function)
			      : guid;
	return node;
}

void fixture_profile(struct profile *profile, unsigned seed, size_t nodes,
		     uint64_t time)
{
	*profile = (struct profile){
		.series = { .service = "test", .kind = KIND_CONTEXTUAL },
		.stats = { .profiles = 1, .first = time, .last = time },
	};
	for (size_t i = 0; i < nodes; i++) {
		const struct node node = pick_node(profile, &seed);
		const uint32_t width = node_width(profile, &node);
		const uint32_t bits = pick(&seed, 20);
		uint64_t counts[1100] = { 0 };

		for (uint32_t j = 0; j < width; j++)
			if (pick(&seed, 3))
				counts[j] = (uint64_t)pick(&seed, 300) << bits;
		cr_assert_neq(profile_count(profile, &node, counts), NO_INDEX);
	}
}

static enum ctxprof_status merge(struct db_txn *txn, void *profile,
				 struct ctxprof_error *err)
{
	return db_txn_merge(txn, profile, err);
}

enum ctxprof_status fixture_commit(const struct profile *profile)
{
	return db_write(fixture_db, merge, (void *)profile, &fixture_err);
}

enum ctxprof_status fixture_view_open(struct fixture_view *open,
				      struct db_period period,
				      uint64_t half_life)
{
	struct db_series_list list;
	enum ctxprof_status status;

	*open = (struct fixture_view){ 0 };
	TRY(db_snapshot_open(&open->snapshot, fixture_db, &fixture_err));
	TRY(db_snapshot_series(open->snapshot, NULL, &list, &fixture_err));
	status = db_view_open(&open->view, open->snapshot,
			      &(struct db_selection){ list.items, list.count,
						      period, half_life, 0 },
			      &fixture_err);
	free((void *)list.items);
	return status;
}

void fixture_view_close(struct fixture_view *open)
{
	db_view_close(open->view);
	db_snapshot_close(open->snapshot);
}

enum ctxprof_status fixture_load(struct profile *profile,
				 struct db_period period)
{
	struct fixture_view open;
	enum ctxprof_status status = fixture_view_open(&open, period, 0);

	*profile = (struct profile){ 0 };
	if (!status)
		status = db_view_load_all(open.view, DB_LOAD_NAMES, profile,
					  &fixture_err);
	fixture_view_close(&open);
	return status;
}

void fixture_weigh(struct profile *profile)
{
	profile->weights = calloc(profile->nodes.count + 1, sizeof(uint64_t));
	cr_assert(profile->weights);
	profile_sum_subtrees(profile, profile->weights);
}

bool fixture_same(struct profile *a, struct profile *b)
{
	OK(profile_sort(a, &fixture_err));
	OK(profile_sort(b, &fixture_err));
	if (a->nodes.count != b->nodes.count)
		return false;
	for (size_t i = 0; i < a->nodes.count; i++) {
		const struct node *x = &a->nodes.items[i];
		const struct node *y = &b->nodes.items[i];

		if (x->kind != y->kind || x->parent != y->parent ||
		    x->site != y->site ||
		    (node_is_context(x) ? !function_same(node_function(a, x),
							 node_function(b, y))
					: x->target != y->target) ||
		    memcmp(node_cells(a, x), node_cells(b, y),
			   node_width(a, x) * sizeof(uint64_t)))
			return false;
	}
	return true;
}

static void ignore_fault(void *context, const char *fault)
{
	(void)context, (void)fault;
}

enum ctxprof_status fixture_verify(void)
{
	uint64_t records;

	return db_verify(fixture_db, ignore_fault, NULL, &records,
			 &fixture_err);
}

void fixture_expect(struct profile *expected)
{
	struct profile stored;

	OK(fixture_load(&stored, (struct db_period){ 0 }));
	cr_assert(fixture_same(&stored, expected));
	cr_assert_eq(stored.stats.profiles, expected->stats.profiles);
	profile_release(&stored);
	OK(fixture_verify());
}
