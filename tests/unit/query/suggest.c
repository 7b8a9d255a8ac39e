#include "base/cli/suggest.h"

#include <criterion/criterion.h>

static size_t distance(const char *typed, const char *known)
{
	return cli_typo_distance(span_of(typed), span_of(known));
}

Test(suggest, counts_each_kind_of_slip_once)
{
	cr_assert_eq(distance("EXPORT", "export"), 0);
	cr_assert_eq(distance("exprt", "export"), 1);
	cr_assert_eq(distance("exxport", "export"), 1);
	cr_assert_eq(distance("expart", "export"), 1);
	cr_assert_eq(distance("exprot", "export"), 1);
	cr_assert_eq(distance("list", "diff"), SIZE_MAX);
}

Test(suggest, keeps_the_nearest_word)
{
	struct cli_suggestion suggestion = { .typed = "calers" };

	cli_suggestion_offer(&suggestion, "top");
	cr_assert_null(suggestion.best);
	cli_suggestion_offer(&suggestion, "callees");
	cli_suggestion_offer(&suggestion, "callers");
	cr_assert_str_eq(suggestion.best, "callers");
}
