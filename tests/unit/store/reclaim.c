/* What goes with the last counts that needed it, and what must stay. */
#include "runtime/raw/table.h"
#include "store/db/txn.h"
#include "tests/unit/store/fixture.h"

#include <stdio.h>

TestSuite(reclaim, .init = fixture_open, .fini = fixture_remove);

static uint64_t guid_of(const char *name)
{
	return ctxprof_guid(ctxprof_span_of(name));
}

static void add_name(struct ctxprof_profile *profile, const char *name)
{
	cr_assert(ctxprof_names_set(&profile->names, guid_of(name),
				    ctxprof_span_of(name)));
}

static uint32_t add_function(struct ctxprof_profile *profile, const char *name,
			     uint64_t shape)
{
	const struct ctxprof_function function = { .guid = guid_of(name),
						   .shape = shape,
						   .counters = 1 };
	const struct ctxprof_node node = {
		.target = ctxprof_profile_intern_function(profile, &function),
		.parent = CTXPROF_NONE,
		.kind = CTXPROF_NODE_FLAT,
	};

	if (!(profile->series.kind & CTXPROF_KIND_CONTEXTUAL))
		add_name(profile, name);
	return ctxprof_profile_count(profile, &node, &(uint64_t){ shape });
}

static void add_vtable(struct ctxprof_profile *profile, const char *name)
{
	const struct ctxprof_fact fact = { .topic = CTXPROF_FACT_VTABLE,
					   .key = &(uint64_t){ guid_of(name) },
					   .key_count = 1 };

	add_name(profile, name);
	cr_assert(ctxprof_annex_add(&profile->annex, &fact));
	cr_assert(ctxprof_annex_seal(profile->annex));
}

/* `names` ends with NULL. Each function's hash is 99. */
static void add_table(struct ctxprof_profile *profile, uint64_t module,
		      const char *const *names)
{
	const struct ctxprof_raw_unit unit = { 22, "a.c", "" };
	struct ctxprof_table *table = ctxprof_table_new(module, 16 << 10);

	for (table->size = 0; *names; names++) {
		const struct ctxprof_raw_definition one = {
			.guid = guid_of(*names),
			.hash = 99,
			.counters = 1,
			.symbol = *names,
		};

		table->size += ctxprof_raw_unit_put(
			table->data + table->size, &unit,
			ctxprof_raw_definition_put(NULL, &one));
		table->size += ctxprof_raw_definition_put(
			table->data + table->size, &one);
	}
	cr_assert(ctxprof_profile_add_table(profile, table));
	ctxprof_table_unref(table);
}

#define ADD_TABLE(profile, module, ...) \
	add_table(profile, module, (const char *[]){ __VA_ARGS__, NULL })

/* The only profile of a build, which is named after its day. */
static struct ctxprof_profile of_day(uint32_t kind, unsigned day)
{
	struct ctxprof_profile profile = {
		.series = { .service = "test", .kind = kind },
		.stats = { 1, day * CTXPROF_DAY, day * CTXPROF_DAY },
	};

	(void)sprintf(profile.series.build, "%u", day);
	return profile;
}

static void commit(struct ctxprof_profile *profile)
{
	OK(fixture_commit(profile));
	ctxprof_profile_release(profile);
}

static enum ctxprof_status learn(struct ctxprof_txn *txn, void *profile,
				 struct ctxprof_error *err)
{
	return ctxprof_txn_learn(txn, profile, err);
}

static void delete_before(unsigned day)
{
	struct ctxprof_removal removal;

	OK(ctxprof_db_delete(fixture_db, NULL,
			     (struct ctxprof_period){ 0, day * CTXPROF_DAY },
			     false, &removal, &fixture_err));
}

static bool has_name(const char *name)
{
	struct ctxprof_snapshot *snapshot;
	struct ctxprof_span found;

	OK(ctxprof_snapshot_open(&snapshot, fixture_db, &fixture_err));
	OK(ctxprof_snapshot_name(snapshot, guid_of(name), &found,
				 &fixture_err));
	ctxprof_snapshot_close(snapshot);
	return found.text;
}

static uint64_t count_records(void)
{
	uint64_t records;

	OK(ctxprof_db_verify(fixture_db, NULL, NULL, &records, &fixture_err));
	return records;
}

/* Each build has main, and 100 functions of its own. */
static void commit_daily_build(uint32_t kind, unsigned day)
{
	struct ctxprof_profile profile = of_day(kind, day);
	char texts[100][16];
	const char *names[102] = { "main" };

	for (unsigned i = 0; i < 100; i++) {
		(void)sprintf(texts[i], "f%u_%u", day, i);
		names[1 + i] = texts[i];
	}
	for (unsigned i = 0; names[i]; i++)
		add_function(&profile, names[i], day);
	if (kind & CTXPROF_KIND_CONTEXTUAL)
		add_table(&profile, day, names);
	commit(&profile);
}

Test(reclaim, daily_builds_under_retention_level_off)
{
	uint64_t peaks[3] = { 0 };

	for (unsigned day = 1; day < 30; day++) {
		uint64_t records;

		commit_daily_build(CTXPROF_KIND_IR, day);
		commit_daily_build(CTXPROF_KIND_CONTEXTUAL, day);
		if (day > 3)
			delete_before(day - 2);
		records = count_records();
		if (records > peaks[day / 10])
			peaks[day / 10] = records;
	}
	cr_assert_leq(peaks[2], peaks[1]);
	cr_assert(has_name("main") && has_name("f27_0"));
	delete_before(30);
	cr_assert_eq(count_records(), 1);
}

Test(reclaim, names_stay_while_anything_cites_them)
{
	struct ctxprof_profile old = of_day(CTXPROF_KIND_IR, 1);
	struct ctxprof_profile new = of_day(0, 2);
	struct ctxprof_profile other = of_day(CTXPROF_KIND_CONTEXTUAL, 2);
	static const char *const staying[] = { "counted", "called", "vtable",
					       "defined", "in_context" };
	const struct ctxprof_node call = {
		.parent = add_function(&new, "counted", 1),
		.kind = CTXPROF_NODE_VALUE_CALL,
		.target = guid_of("called"),
	};

	for (size_t i = 0; i < CTXPROF_LENGTH(staying); i++)
		add_function(&old, staying[i], 1);
	add_function(&old, "old", 1);
	add_vtable(&old, "old_vtable");
	ctxprof_profile_count(&new, &call, &(uint64_t){ 1 });
	add_vtable(&new, "vtable");
	add_function(&other, "in_context", 1);
	ADD_TABLE(&other, 2, "defined");
	commit(&old);
	commit(&new);
	commit(&other);
	delete_before(2);
	for (size_t i = 0; i < CTXPROF_LENGTH(staying); i++)
		cr_assert(has_name(staying[i]), "%s", staying[i]);
	cr_assert_not(has_name("old") || has_name("old_vtable"));
}

Test(reclaim, what_was_taught_waits_for_its_counts)
{
	struct ctxprof_profile old = of_day(CTXPROF_KIND_CONTEXTUAL, 1);
	struct ctxprof_profile taught = { 0 };

	ADD_TABLE(&taught, 2, "both", "next");
	add_name(&taught, "without_table");
	OK(ctxprof_db_write(fixture_db, learn, &taught, &fixture_err));
	ctxprof_profile_release(&taught);
	ADD_TABLE(&old, 1, "both", "never_ran");
	add_function(&old, "both", 1);
	add_function(&old, "without_table", 3);
	commit(&old);
	delete_before(2);
	cr_assert(has_name("both") && has_name("next"));
	cr_assert(has_name("without_table"));
	cr_assert_not(has_name("never_ran"));
}

static bool always(void *context, const struct ctxprof_profile *profile,
		   uint32_t node, uint32_t depth)
{
	(void)context, (void)profile, (void)node, (void)depth;
	return true;
}

/* Asserts that chains, weights and functions' totals agree with `expected`. */
static void expect_derived(struct ctxprof_profile *expected)
{
	struct ctxprof_profile tree = { 0 }, totals = { 0 }, flat = { 0 };
	struct fixture_view open;

	OK(fixture_view_open(&open, (struct ctxprof_period){ 0 }, 0));
	OK(ctxprof_view_load_tree(open.view, NULL, always, NULL,
				  CTXPROF_LOAD_FLAT, &tree, &fixture_err));
	OK(ctxprof_view_load_totals(open.view, 0, &totals, &fixture_err));
	fixture_view_close(&open);
	cr_assert(fixture_same(&tree, expected));
	OK(ctxprof_profile_weigh(expected, &fixture_err));
	cr_assert_arr_eq(tree.weights, expected->weights,
			 tree.nodes.count * sizeof(*tree.weights));
	ctxprof_array_each(node, &expected->nodes) {
		struct ctxprof_node total = { .kind = CTXPROF_NODE_FLAT,
					      .parent = CTXPROF_NONE };

		if (!ctxprof_node_is_context(node))
			continue;
		total.target = ctxprof_profile_intern_function(
			&flat, ctxprof_node_function(expected, node));
		ctxprof_profile_count(&flat, &total,
				      ctxprof_node_cells(expected, node));
	}
	cr_assert(fixture_same(&totals, &flat));
	ctxprof_profile_release(&tree);
	ctxprof_profile_release(&totals);
	ctxprof_profile_release(&flat);
}

/* Of two series that share a dictionary. */
static void commit_tree(unsigned seed, unsigned day, size_t nodes,
			struct ctxprof_profile *sum)
{
	struct ctxprof_profile one;

	fixture_profile(&one, seed, nodes, day * CTXPROF_DAY);
	(void)sprintf(one.series.labels, "half=%u", seed % 2);
	if (sum)
		OK(ctxprof_profile_merge(sum, &one, 1, &fixture_err));
	commit(&one);
}

Test(reclaim, renumbering_keeps_every_sum_and_takes_more)
{
	struct ctxprof_profile kept = { 0 }, last = { 0 }, loaded;
	struct fixture_view before;
	uint64_t records;

	commit_tree(1, 1, 30000, NULL);
	commit_tree(2, 2, 300, &kept);
	commit_tree(3, 2, 300, &kept);
	commit_tree(4, 3, 300, &last);
	OK(ctxprof_profile_merge(&kept, &last, 1, &fixture_err));
	OK(fixture_view_open(&before,
			     (struct ctxprof_period){ 2 * CTXPROF_DAY, 0 }, 0));
	records = count_records();
	delete_before(2);
	cr_assert_lt(count_records(), records / 10);
	fixture_expect(&kept);
	expect_derived(&kept);
	OK(fixture_load(&loaded,
			(struct ctxprof_period){ 3 * CTXPROF_DAY, 0 }));
	cr_assert(fixture_same(&loaded, &last));
	ctxprof_profile_release(&loaded);

	/* A reader from before still has the old numbers. */
	OK(ctxprof_view_load_all(before.view, 0, &loaded, &fixture_err));
	fixture_view_close(&before);
	cr_assert(fixture_same(&loaded, &kept));

	/* So has the writer's cache. */
	commit_tree(1, 3, 1000, &kept);
	fixture_expect(&kept);
	expect_derived(&kept);
	ctxprof_profile_release(&loaded);
	ctxprof_profile_release(&kept);
	ctxprof_profile_release(&last);
}

Test(reclaim, a_renumbered_ordinary_function_keeps_its_sites_and_name)
{
	struct ctxprof_profile new = of_day(CTXPROF_KIND_IR, 2), loaded;
	const struct ctxprof_node size = {
		.parent = add_function(&new, "main", 1),
		.kind = CTXPROF_NODE_VALUE_SIZE,
		.target = 8,
	};

	commit_daily_build(CTXPROF_KIND_IR, 1);
	new.functions.items[0].value_sites[1] = 2;
	ctxprof_profile_count(&new, &size, &(uint64_t){ 5 });
	OK(fixture_commit(&new));
	delete_before(2);
	fixture_expect(&new);
	OK(fixture_load(&loaded, (struct ctxprof_period){ 0 }));
	cr_assert_eq(loaded.functions.items[0].value_sites[1], 2);
	cr_assert(has_name("main") && !has_name("f1_0"));
	commit_daily_build(CTXPROF_KIND_IR, 1);
	cr_assert(has_name("f1_0"));
	ctxprof_profile_release(&loaded);
	ctxprof_profile_release(&new);
}
