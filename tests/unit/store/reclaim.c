/* What goes with the last counts that needed it, and what must stay. */
#include "runtime/raw/table.h"
#include "store/db/txn.h"
#include "tests/unit/store/fixture.h"

#include <stdio.h>

TestSuite(reclaim, .init = fixture_open, .fini = fixture_remove);

static uint64_t guid_of_text(const char *name)
{
	return guid_of(span_of(name));
}

static void add_name(struct profile *profile, const char *name)
{
	cr_assert(
		names_set(&profile->names, guid_of_text(name), span_of(name)));
}

static uint32_t add_function(struct profile *profile, const char *name,
			     uint64_t shape)
{
	const struct function function = { .guid = guid_of_text(name),
					   .shape = shape,
					   .counters = 1 };
	const struct node node = {
		.target = profile_intern_function(profile, &function),
		.parent = NO_INDEX,
		.kind = NODE_FLAT,
	};

	if (!(profile->series.kind & KIND_CONTEXTUAL))
		add_name(profile, name);
	return profile_count(profile, &node, &(uint64_t){ shape });
}

static void add_vtable(struct profile *profile, const char *name)
{
	const struct metadata_entry fact = { .type = METADATA_VTABLE,
					     .key = &(uint64_t){ guid_of_text(
						     name) },
					     .key_count = 1 };

	add_name(profile, name);
	cr_assert(metadata_add(&profile->metadata, &fact));
	cr_assert(metadata_seal(profile->metadata));
}

/* `names` ends with NULL. Each function's hash is 99. */
static void add_table(struct profile *profile, uint64_t module,
		      const char *const *names)
{
	const struct raw_unit unit = { 22, "a.c", "" };
	struct function_table *table = table_new(module, 16 << 10);

	for (table->size = 0; *names; names++) {
		const struct raw_definition one = {
			.guid = guid_of_text(*names),
			.hash = 99,
			.counters = 1,
			.symbol = *names,
		};

		table->size += raw_unit_put(table->data + table->size, &unit,
					    raw_definition_put(NULL, &one));
		table->size +=
			raw_definition_put(table->data + table->size, &one);
	}
	cr_assert(profile_add_table(profile, table));
	table_unref(table);
}

#define ADD_TABLE(profile, module, ...) \
	add_table(profile, module, (const char *[]){ __VA_ARGS__, NULL })

/* The only profile of a build, which is named after its day. */
static struct profile of_day(uint32_t kind, unsigned day)
{
	struct profile profile = {
		.series = { .service = "test", .kind = kind },
		.stats = { .profiles = 1,
			   .first = day * DAY,
			   .last = day * DAY },
	};

	(void)sprintf(profile.series.build, "%u", day);
	return profile;
}

static void commit(struct profile *profile)
{
	OK(fixture_commit(profile));
	profile_release(profile);
}

static enum ctxprof_status learn(struct db_txn *txn, void *profile,
				 struct ctxprof_error *err)
{
	return db_txn_learn(txn, profile, err);
}

static void delete_before(unsigned day)
{
	struct db_removal removal;

	OK(db_delete(fixture_db, NULL, (struct db_period){ .until = day * DAY },
		     false, &removal, &fixture_err));
}

/* Removes the tables and names that wait for counts. */
static void end_waiting(void)
{
	struct db_removal removal;

	OK(db_prune(fixture_db, &(struct db_retention){ .ids = 1 }, false,
		    &removal, &fixture_err));
}

static bool has_name(const char *name)
{
	struct db_snapshot *snapshot;
	struct span found;

	OK(db_snapshot_open(&snapshot, fixture_db, &fixture_err));
	OK(db_snapshot_name(snapshot, guid_of_text(name), &found,
			    &fixture_err));
	db_snapshot_close(snapshot);
	return found.text;
}

static uint64_t count_records(void)
{
	uint64_t records;

	OK(db_verify(fixture_db, NULL, NULL, &records, &fixture_err));
	return records;
}

/* Each build has main, and 100 functions of its own. */
static void commit_daily_build(uint32_t kind, unsigned day)
{
	struct profile profile = of_day(kind, day);
	char texts[100][16];
	const char *names[102] = { "main" };

	for (unsigned i = 0; i < 100; i++) {
		(void)sprintf(texts[i], "f%u_%u", day, i);
		names[1 + i] = texts[i];
	}
	for (unsigned i = 0; names[i]; i++)
		add_function(&profile, names[i], day);
	if (kind & KIND_CONTEXTUAL)
		add_table(&profile, day, names);
	commit(&profile);
}

Test(reclaim, daily_builds_under_retention_level_off)
{
	uint64_t peaks[3] = { 0 };

	for (unsigned day = 1; day < 30; day++) {
		uint64_t records;

		commit_daily_build(KIND_IR, day);
		commit_daily_build(KIND_CONTEXTUAL, day);
		if (day > 3)
			delete_before(day - 2);
		end_waiting();
		records = count_records();
		if (records > peaks[day / 10])
			peaks[day / 10] = records;
	}
	cr_assert_leq(peaks[2], peaks[1]);
	cr_assert(has_name("main") && has_name("f27_0"));
	delete_before(30);
	end_waiting();
	cr_assert_eq(count_records(), 1);
}

Test(reclaim, a_piece_of_a_table_stays_while_any_build_has_it)
{
	struct profile old = of_day(KIND_CONTEXTUAL, 1);
	struct profile new = of_day(KIND_CONTEXTUAL, 2);
	struct function_table *table;
	struct db_snapshot *snapshot;

	add_function(&old, "shared", 1);
	add_function(&new, "shared", 2);
	ADD_TABLE(&old, 1, "old", "shared", "shared");
	ADD_TABLE(&new, 2, "shared", "new");
	commit(&old);
	OK(fixture_commit(&new));
	delete_before(2);
	end_waiting();
	cr_assert_not(has_name("old"));
	OK(db_snapshot_open(&snapshot, fixture_db, &fixture_err));
	OK(db_snapshot_table(snapshot, 2, &table, &fixture_err));
	cr_assert_eq(table->size, new.tables.items[0]->size);
	cr_assert_arr_eq(table->data, new.tables.items[0]->data, table->size);
	table_unref(table);
	db_snapshot_close(snapshot);
	profile_release(&new);
}

Test(reclaim, names_stay_while_anything_cites_them)
{
	struct profile old = of_day(KIND_IR, 1);
	struct profile new = of_day(0, 2);
	struct profile other = of_day(KIND_CONTEXTUAL, 2);
	static const char *const staying[] = { "counted", "called", "vtable",
					       "defined", "in_context" };
	const struct node call = {
		.parent = add_function(&new, "counted", 1),
		.kind = NODE_VALUE_CALL,
		.target = guid_of_text("called"),
	};

	for (size_t i = 0; i < ARRAY_LENGTH(staying); i++)
		add_function(&old, staying[i], 1);
	add_function(&old, "old", 1);
	add_vtable(&old, "old_vtable");
	profile_count(&new, &call, &(uint64_t){ 1 });
	add_vtable(&new, "vtable");
	add_function(&other, "in_context", 1);
	ADD_TABLE(&other, 2, "defined");
	commit(&old);
	commit(&new);
	commit(&other);
	delete_before(2);
	for (size_t i = 0; i < ARRAY_LENGTH(staying); i++)
		cr_assert(has_name(staying[i]), "%s", staying[i]);
	cr_assert_not(has_name("old") || has_name("old_vtable"));
}

Test(reclaim, what_was_taught_waits_for_its_counts)
{
	struct profile old = of_day(KIND_CONTEXTUAL, 1);
	struct profile taught = { 0 };

	ADD_TABLE(&taught, 2, "both", "next");
	add_name(&taught, "without_table");
	OK(db_write(fixture_db, learn, &taught, &fixture_err));
	profile_release(&taught);
	ADD_TABLE(&old, 1, "both", "never_ran");
	add_function(&old, "both", 1);
	add_function(&old, "without_table", 3);
	commit(&old);
	delete_before(2);
	cr_assert(has_name("both") && has_name("next"));
	cr_assert(has_name("without_table"));
	cr_assert(has_name("never_ran"));
	end_waiting();
	cr_assert_eq(count_records(), 1);
}

static bool always(void *context, const struct profile *profile, uint32_t node,
		   uint32_t depth)
{
	(void)context, (void)profile, (void)node, (void)depth;
	return true;
}

/* Asserts that chains, weights and functions' totals agree with `expected`. */
static void expect_derived(struct profile *expected)
{
	struct profile tree = { 0 }, totals = { 0 }, flat = { 0 };
	struct fixture_view open;

	OK(fixture_view_open(&open, (struct db_period){ 0 }, 0));
	OK(db_view_load_tree(open.view, NULL, always, NULL, DB_LOAD_FLAT, &tree,
			     &fixture_err));
	OK(db_view_load_totals(open.view, 0, &totals, &fixture_err));
	fixture_view_close(&open);
	cr_assert(fixture_same(&tree, expected));
	fixture_weigh(expected);
	cr_assert_arr_eq(tree.weights, expected->weights,
			 tree.nodes.count * sizeof(*tree.weights));
	array_each(node, &expected->nodes) {
		struct node total = { .kind = NODE_FLAT, .parent = NO_INDEX };

		if (!node_is_context(node))
			continue;
		total.target = profile_intern_function(
			&flat, node_function(expected, node));
		profile_count(&flat, &total, node_cells(expected, node));
	}
	cr_assert(fixture_same(&totals, &flat));
	profile_release(&tree);
	profile_release(&totals);
	profile_release(&flat);
}

/* Of two series that share a dictionary. */
static void commit_tree(unsigned seed, unsigned day, size_t nodes,
			struct profile *sum)
{
	struct profile one;

	fixture_profile(&one, seed, nodes, day * DAY);
	(void)sprintf(one.series.labels, "half=%u", seed % 2);
	if (sum)
		OK(profile_merge(sum, &one, 1, &fixture_err));
	commit(&one);
}

Test(reclaim, renumbering_keeps_every_sum_and_takes_more)
{
	struct profile kept = { 0 }, last = { 0 }, loaded;
	struct fixture_view before;
	uint64_t records;

	commit_tree(1, 1, 30000, NULL);
	commit_tree(2, 2, 300, &kept);
	commit_tree(3, 2, 300, &kept);
	commit_tree(4, 3, 300, &last);
	OK(profile_merge(&kept, &last, 1, &fixture_err));
	OK(fixture_view_open(&before, (struct db_period){ .since = 2 * DAY },
			     0));
	records = count_records();
	delete_before(2);
	cr_assert_lt(count_records(), records / 10);
	fixture_expect(&kept);
	expect_derived(&kept);
	OK(fixture_load(&loaded, (struct db_period){ .since = 3 * DAY }));
	cr_assert(fixture_same(&loaded, &last));
	profile_release(&loaded);

	/* A reader from before still has the old numbers. */
	OK(db_view_load_all(before.view, 0, &loaded, &fixture_err));
	fixture_view_close(&before);
	cr_assert(fixture_same(&loaded, &kept));

	/* So has the writer's cache. */
	commit_tree(1, 3, 1000, &kept);
	fixture_expect(&kept);
	expect_derived(&kept);
	profile_release(&loaded);
	profile_release(&kept);
	profile_release(&last);
}

Test(reclaim, a_renumbered_ordinary_function_keeps_its_sites_and_name)
{
	struct profile new = of_day(KIND_IR, 2), loaded;
	const struct node size = {
		.parent = add_function(&new, "main", 1),
		.kind = NODE_VALUE_SIZE,
		.target = 8,
	};

	commit_daily_build(KIND_IR, 1);
	new.functions.items[0].value_sites[1] = 2;
	profile_count(&new, &size, &(uint64_t){ 5 });
	OK(fixture_commit(&new));
	delete_before(2);
	fixture_expect(&new);
	OK(fixture_load(&loaded, (struct db_period){ 0 }));
	cr_assert_eq(loaded.functions.items[0].value_sites[1], 2);
	cr_assert(has_name("main") && !has_name("f1_0"));
	commit_daily_build(KIND_IR, 1);
	cr_assert(has_name("f1_0"));
	profile_release(&loaded);
	profile_release(&new);
}
