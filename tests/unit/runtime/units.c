#include "base/units.h"
#include "base/clock.h"

#include <criterion/criterion.h>

#define REFUSED UINT64_MAX

static uint64_t parsed(bool (*parse)(const char *text, uint64_t *value),
		       const char *text)
{
	uint64_t value = REFUSED;
	const bool taken = parse(text, &value);

	cr_assert_eq(taken, value != REFUSED, "%s", text);
	return value;
}

Test(units, durations)
{
	static const char *const bad[] = {
		"",	    "-1",   "1e3",	     "1.", ".5", "s",
		"5 apples", "0x10", "9999999999999d"
	};

	cr_assert_eq(parsed(parse_duration, "0"), 0);
	cr_assert_eq(parsed(parse_duration, "60"), MINUTE);
	cr_assert_eq(parsed(parse_duration, "250MS"), SECOND / 4);
	cr_assert_eq(parsed(parse_duration, "1.5 m"), 90 * SECOND);
	cr_assert_eq(parsed(parse_duration, "1.5h"), 90 * MINUTE);
	cr_assert_eq(parsed(parse_duration, "2w"), 14 * DAY);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++)
		cr_assert_eq(parsed(parse_duration, bad[i]), REFUSED);
}

Test(units, sizes)
{
	cr_assert_eq(parsed(parse_size, "64"), 64);
	cr_assert_eq(parsed(parse_size, "256MiB"), 256 << 20);
	cr_assert_eq(parsed(parse_size, "1.5 kb"), 1536);
	cr_assert_eq(parsed(parse_size, "1T"), UINT64_C(1) << 40);
	cr_assert_eq(parsed(parse_size, "1.5"), REFUSED);
	cr_assert_eq(parsed(parse_size, "1X"), REFUSED);
	cr_assert_eq(parsed(parse_size, "99999999999G"), REFUSED);
}
