#include "runtime/settings.h"

#include <criterion/criterion.h>

Test(settings, durations)
{
	static const struct {
		const char *text;
		uint64_t milliseconds; /* 0 if it is refused */
	} cases[] = {
		{ "60", 60000 },
		{ "60s", 60000 },
		{ "250MS", 250 },
		{ "1.5 m", 90000 },
		{ "2h", 7200000 },
		{ "", 0 },
		{ "0", 0 },
		{ "-1", 0 },
		{ "1e3", 0 },
		{ "1.", 0 },
		{ "s", 0 },
		{ "5 apples", 0 },
		{ "9999999999999d", 0 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		uint64_t ns = 0;

		cr_assert_eq(rt_parse_duration(&ns, cases[i].text),
			     cases[i].milliseconds != 0, "%s", cases[i].text);
		cr_assert_eq(ns, cases[i].milliseconds * 1000000);
	}
}
