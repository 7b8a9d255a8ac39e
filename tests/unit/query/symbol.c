#include "query/symbol.h"

#include <criterion/criterion.h>

Test(symbol, drops_the_path_of_a_static)
{
	static const char *const cases[][2] = {
		{ "src/a.c;f", "f" },
		{ "a.c:f", "f" },
		{ "ns::f", "ns::f" },
		{ "-[A.b with:and:]", "-[A.b with:and:]" },
		{ "a.c;", "a.c;" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		cr_assert_str_eq(
			ctxprof_symbol_of(ctxprof_span_of(cases[i][0])).text,
			cases[i][1]);
}

Test(symbol, strips_templates_but_not_operators_or_traits)
{
	char cases[][2][48] = {
		{ "a<b<c>, d>::f<int>", "a::f" },
		{ "a<b>::operator<< <int>", "a::operator<<" },
		{ "a<b>::operator->", "a::operator->" },
		{ "<T as core::Drop>::drop", "<T as core::Drop>::drop" },
		{ "map<fn() -> u8>::get", "map::get" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		ctxprof_strip_templates(cases[i][0]);
		cr_assert_str_eq(cases[i][0], cases[i][1]);
	}
}

Test(symbol, names_a_function_whose_template_is_constrained)
{
	struct ctxprof_buffer buffer = { 0 };
	const struct ctxprof_span symbol =
		ctxprof_span_of("_ZN1aIiE3putImTnNSt9enable_ifIXsr1bIT_"
				"EE5valueEiE4typeELi0EEEvS3_");

	cr_assert_str_eq(ctxprof_short_name(&buffer, 0, symbol).text, "a::put");
	ctxprof_buffer_release(&buffer);
}
