#include "tests/unit/store/fixture.h"

#include "store/db/txn.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

struct ctxprof_error fixture_err;
struct ctxprof_db *fixture_db;
char fixture_path[] = "/tmp/ctxprof-test-XXXXXX";

void fixture_open(void)
{
	cr_assert(mkdtemp(fixture_path));
	OK(ctxprof_db_open(&fixture_db, fixture_path, CTXPROF_DB_CREATE,
			   &fixture_err));
}

static int remove_entry(const char *path, const struct stat *info, int type,
			struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

void fixture_remove(void)
{
	ctxprof_db_close(fixture_db);
	nftw(fixture_path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static uint32_t pick(unsigned *seed, size_t limit)
{
	return (uint32_t)((size_t)rand_r(seed) % limit);
}

static struct ctxprof_node pick_node(struct ctxprof_profile *profile,
				     unsigned *seed)
{
	const uint32_t guid = 1 + pick(seed, profile->nodes.count < 3 ? 3 : 40);
	/* Function 7 has two shapes, and function 8 spans several chunks. */
	const struct ctxprof_function function = {
		.guid = guid,
		.shape = guid == 7 ? pick(seed, 2) : 0,
		.counters = guid == 8 ? 1100 : 1 + guid % 5,
	};
	struct ctxprof_node node = {
		.kind = pick(seed, 4) ? CTXPROF_NODE_ROOT : CTXPROF_NODE_FLAT,
		.parent = CTXPROF_NONE,
	};

	if (profile->nodes.count >= 3) {
		const uint32_t parent = pick(seed, profile->nodes.count);
		const struct ctxprof_node *above =
			&profile->nodes.items[parent];

		if (ctxprof_node_is_context(above)) {
			node.parent = parent;
			node.site = pick(seed, 2);
			node.kind = above->kind == CTXPROF_NODE_FLAT ||
						    !pick(seed, 8)
					    ? CTXPROF_NODE_LINK_FLAT
					    : CTXPROF_NODE_CALL;
		}
	}
	node.target =
		ctxprof_node_is_context(&node)
			? ctxprof_profile_intern_function(profile, &function)
			: guid;
	return node;
}

void fixture_profile(struct ctxprof_profile *profile, unsigned seed,
		     size_t nodes, uint64_t time)
{
	*profile = (struct ctxprof_profile){
		.series = { .service = "test",
			    .kind = CTXPROF_KIND_CONTEXTUAL },
		.stats = { .profiles = 1, .first = time, .last = time },
	};
	for (size_t i = 0; i < nodes; i++) {
		const struct ctxprof_node node = pick_node(profile, &seed);
		const uint32_t width = ctxprof_node_width(profile, &node);
		const uint32_t bits = pick(&seed, 20);
		uint64_t counts[1100] = { 0 };

		for (uint32_t j = 0; j < width; j++)
			if (pick(&seed, 3))
				counts[j] = (uint64_t)pick(&seed, 300) << bits;
		cr_assert_neq(ctxprof_profile_count(profile, &node, counts),
			      CTXPROF_NONE);
	}
}

static enum ctxprof_status merge(struct ctxprof_txn *txn, void *profile,
				 struct ctxprof_error *err)
{
	return ctxprof_txn_merge(txn, profile, err);
}

enum ctxprof_status fixture_commit(const struct ctxprof_profile *profile)
{
	return ctxprof_db_write(fixture_db, merge, (void *)profile,
				&fixture_err);
}

enum ctxprof_status fixture_view_open(struct fixture_view *open,
				      struct ctxprof_period period,
				      uint64_t half_life)
{
	struct ctxprof_series_list list;
	enum ctxprof_status status;

	*open = (struct fixture_view){ 0 };
	CTXPROF_TRY(ctxprof_snapshot_open(&open->snapshot, fixture_db,
					  &fixture_err));
	CTXPROF_TRY(ctxprof_snapshot_series(open->snapshot, NULL, &list,
					    &fixture_err));
	status = ctxprof_view_open(
		&open->view, open->snapshot,
		&(struct ctxprof_selection){ list.items, list.count, period,
					     half_life },
		&fixture_err);
	free((void *)list.items);
	return status;
}

void fixture_view_close(struct fixture_view *open)
{
	ctxprof_view_close(open->view);
	ctxprof_snapshot_close(open->snapshot);
}

enum ctxprof_status fixture_load(struct ctxprof_profile *profile,
				 struct ctxprof_period period)
{
	struct fixture_view open;
	enum ctxprof_status status = fixture_view_open(&open, period, 0);

	*profile = (struct ctxprof_profile){ 0 };
	if (!status)
		status = ctxprof_view_load_all(open.view, CTXPROF_LOAD_NAMES,
					       profile, &fixture_err);
	fixture_view_close(&open);
	return status;
}

bool fixture_same(struct ctxprof_profile *a, struct ctxprof_profile *b)
{
	OK(ctxprof_profile_sort(a, &fixture_err));
	OK(ctxprof_profile_sort(b, &fixture_err));
	if (a->nodes.count != b->nodes.count)
		return false;
	for (size_t i = 0; i < a->nodes.count; i++) {
		const struct ctxprof_node *x = &a->nodes.items[i];
		const struct ctxprof_node *y = &b->nodes.items[i];

		if (x->kind != y->kind || x->parent != y->parent ||
		    x->site != y->site ||
		    (ctxprof_node_is_context(x)
			     ? !ctxprof_function_same(
				       ctxprof_node_function(a, x),
				       ctxprof_node_function(b, y))
			     : x->target != y->target) ||
		    memcmp(ctxprof_node_cells(a, x), ctxprof_node_cells(b, y),
			   ctxprof_node_width(a, x) * sizeof(uint64_t)))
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

	return ctxprof_db_verify(fixture_db, ignore_fault, NULL, &records,
				 &fixture_err);
}

void fixture_expect(struct ctxprof_profile *expected)
{
	struct ctxprof_profile stored;

	OK(fixture_load(&stored, (struct ctxprof_period){ 0 }));
	cr_assert(fixture_same(&stored, expected));
	cr_assert_eq(stored.stats.profiles, expected->stats.profiles);
	ctxprof_profile_release(&stored);
	OK(fixture_verify());
}
