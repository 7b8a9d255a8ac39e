#include "store/model/table.h"

#include <criterion/criterion.h>

static const uint8_t sites[] = { 1, 0, 0, 0, 4, 0, 0, 0 };

static const struct raw_definition helper = {
	.guid = 7,
	.hash = 99,
	.flags = RAW_DEFINITION_LOCAL,
	.counters = 3,
	.callsites = 5,
	.size_sites = 6,
	.indirect_sites = 2,
	.indirect = sites,
	.symbol = "helper",
};

static size_t put_piece(uint8_t *out, const char *source, const char *roots)
{
	const struct raw_unit unit = { 22, source, roots };
	const size_t head =
		raw_unit_put(out, &unit, raw_definition_put(NULL, &helper));

	return head + raw_definition_put(out + head, &helper);
}

static struct function_table *table_of(const uint8_t *bytes, size_t size)
{
	struct function_table *table = table_new(1, size);

	cr_assert_not_null(table);
	memcpy(table->data, bytes, size);
	return table;
}

static enum ctxprof_status check(const uint8_t *bytes, size_t size)
{
	struct function_table *table = table_of(bytes, size);
	struct ctxprof_error err;
	const enum ctxprof_status status = table_visit(table, NULL, NULL, &err);

	table_unref(table);
	return status;
}

Test(table, reads_pieces_across_padding)
{
	uint8_t bytes[256] = { 0 };
	const size_t first = put_piece(bytes, "a.c", "") + 5;
	struct raw_table at = { .bytes = bytes, .size = sizeof(bytes) };
	struct raw_definition found;

	put_piece(bytes + first, "b.c", "main\n");
	cr_assert(raw_table_next(&at, &found));
	cr_assert_str_eq(at.unit.source, "a.c");
	cr_assert(raw_table_next(&at, &found));
	cr_assert_str_eq(at.unit.source, "b.c");
	cr_assert_str_eq(found.symbol, "helper");
	cr_assert_eq(found.size_sites, 6);
	cr_assert_arr_eq(found.indirect, sites, sizeof(sites));
	cr_assert_not(raw_table_next(&at, &found));
	cr_assert_eq(at.error.status, RAW_OK);

	cr_assert(raw_table_is_rootless(bytes, first));
	cr_assert_not(raw_table_is_rootless(bytes, sizeof(bytes)));
	cr_assert_not(raw_table_is_rootless(bytes, 0));
}

Test(table, refuses_every_cut_and_a_newer_version)
{
	uint8_t bytes[256];
	const size_t size = put_piece(bytes, "a.c", "");

	cr_assert_eq(check(bytes, size), CTXPROF_OK);
	for (size_t cut = 1; cut < size; cut++)
		cr_assert_eq(check(bytes, cut), CTXPROF_CORRUPT);
	bytes[4]++;
	cr_assert_eq(check(bytes, size), CTXPROF_UNSUPPORTED);
}

Test(table, gives_hashes_only_to_its_own_module_and_shape)
{
	static const struct function functions[] = {
		{ .guid = 7, .shape = 1, .counters = 3 },
		{ .guid = 7, .shape = 2, .counters = 3 },
		{ .guid = 7, .shape = 1, .counters = 4 },
	};
	uint8_t bytes[256];
	struct function_table *table =
		table_of(bytes, put_piece(bytes, "a.c", ""));
	struct profile profile = { 0 };
	struct ctxprof_error err;

	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
		profile_intern_function(&profile, &functions[i]);
	cr_assert(profile_add_table(&profile, table));
	cr_assert_eq(profile_apply_tables(&profile, &err), CTXPROF_OK);
	cr_assert_eq(profile.functions.items[0].hash, 99);
	cr_assert_not(profile.functions.items[1].hashed);
	cr_assert_not(profile.functions.items[2].hashed);
	cr_assert_str_eq(names_get(&profile.names, 7).text, "a.c;helper");
	profile_release(&profile);
	table_unref(table);
}
