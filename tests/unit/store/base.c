#include "base/sort.h"
#include "store/model/series.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(base, sort_is_ordered_and_stable)
{
	static struct keyed items[5000];
	unsigned seed = 1;

	for (int shift = 0; shift < 64; shift += 7) {
		for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
			items[i] = (struct keyed){
				(uint64_t)(rand_r(&seed) % 3000) << shift, i
			};
		cr_assert(sort_keyed(items, ARRAY_LENGTH(items)));
		for (size_t i = 1; i < ARRAY_LENGTH(items); i++)
			if (items[i - 1].key > items[i].key ||
			    (items[i - 1].key == items[i].key &&
			     items[i - 1].value >= items[i].value))
				cr_assert_fail("shift %d, item %zu", shift, i);
	}
}

Test(base, lines_skip_a_bom_blanks_and_any_line_end)
{
	static const char text[] = "\xef\xbb\xbf one \r\n\r\ntwo\rthree";
	const struct bytes bytes = { (const uint8_t *)text, sizeof(text) - 1 };
	static const char *const expected[] = { "one", NULL, "two", "three" };
	struct ctxprof_error err;
	struct lines lines;
	struct span line;
	int count = 0;

	cr_assert_eq(lines_init(&lines, bytes, &err), CTXPROF_OK);
	for (; lines_next(&lines, &line); count++) {
		cr_assert_eq(line.length, strlen(expected[lines.number - 1]));
		cr_assert_arr_eq(line.text, expected[lines.number - 1],
				 line.length);
	}
	cr_assert_eq(count, 3);
}

Test(base, numbers_are_whole_and_in_range)
{
	static const char *const bad[] = {
		"", "-1", "0x", "1 ", "1a", "0xg", "18446744073709551616"
	};
	uint64_t value;

	cr_assert(parse_u64(span_of("0XfF"), &value));
	cr_assert_eq(value, 255);
	cr_assert(parse_u64(span_of("18446744073709551615"), &value));
	cr_assert_eq(value, UINT64_MAX);
	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
		cr_assert_not(parse_u64(span_of(bad[i]), &value), "%s", bad[i]);
}

Test(base, times_take_offsets_and_refuse_days_that_do_not_exist)
{
	char text[TIME_TEXT];
	uint64_t time;

	cr_assert(parse_time("2027-01-02T00:30+01:00", &time));
	cr_assert_str_eq(format_time(text, time), "2027-01-01T23:30:00Z");
	cr_assert(parse_time("@86400", &time));
	cr_assert_eq(time, DAY);
	cr_assert_not(parse_time("2027-02-30", &time));
	cr_assert_not(parse_time("5", &time));
}

Test(base, ids_tell_their_time_and_survive_text)
{
	const uint64_t before = clock_now() - MILLISECOND;
	struct id id, parsed;
	char text[ID_TEXT];

	id_new(&id);
	cr_assert(before <= id_time(&id) && id_time(&id) <= clock_now());
	cr_assert(id_parse(span_of(id_format(text, &id)), &parsed));
	cr_assert_arr_eq(&id, &parsed, sizeof(id));
	cr_assert_not(id_parse((struct span){ text, 31 }, &parsed));
	id_derive(&id, "key", 3);
	cr_assert_eq(id_time(&id), 0);
}

Test(base, labels_are_sorted_and_the_last_value_wins)
{
	struct series series = { 0 }, wanted = { .labels = "zone=b" };
	struct ctxprof_error err;

	cr_assert_eq(series_add_labels(&series,
				       span_of("zone=a, app = x=y,zone=b"),
				       &err),
		     CTXPROF_OK);
	cr_assert_str_eq(series.labels, "app=x=y,zone=b");
	cr_assert(series_matches(&series, &wanted));
	cr_assert_not(series_matches(&wanted, &series));
	cr_assert_eq(series_add_labels(&series, span_of("zone"), &err),
		     CTXPROF_CORRUPT);
}
