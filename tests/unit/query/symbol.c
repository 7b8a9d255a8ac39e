#include "query/symbol.h"

#include <criterion/criterion.h>
#include <stdio.h>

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
		cr_assert_str_eq(query_symbol_of(span_of(cases[i][0])).text,
				 cases[i][1]);
}

Test(symbol, strips_templates_but_not_operators_or_traits)
{
	char cases[][2][48] = {
		{ "a<b<c>, d>::f<int>", "a::f" },
		{ "a<b>::operator<< <int>", "a::operator<<" },
		{ "a<b>::operator->", "a::operator->" },
		{ "operator==<char, a<char> >", "operator==" },
		{ "operator<=><int>", "operator<=>" },
		{ "a<binary_operator>::f", "a::f" },
		{ "operators<int>::my_operator<int>",
		  "operators::my_operator" },
		{ "<T as core::Drop>::drop", "<T as core::Drop>::drop" },
		{ "m::widen::<u8>", "m::widen" },
		{ "m::f::<<A as B>::C>::{closure#0}", "m::f::{closure#0}" },
		{ "<m::List<u8>>::map::<fn() -> u8>", "<m::List>::map" },
		{ "ptr::<impl *mut T>::add", "ptr::<impl *mut T>::add" },
		{ "a::<B<u8> as C>::f", "a::<B as C>::f" },
		{ "map<fn() -> u8>::get", "map::get" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		query_strip_templates(cases[i][0]);
		cr_assert_str_eq(cases[i][0], cases[i][1]);
	}
}

Test(symbol, names_a_function_whose_template_is_constrained)
{
	struct buffer buffer = { 0 };
	const struct span symbol =
		span_of("_ZN1aIiE3putImTnNSt9enable_ifIXsr1bIT_"
			"EE5valueEiE4typeELi0EEEvS3_");

	cr_assert_str_eq(query_short_name(&buffer, 0, symbol).text, "a::put");
	buffer_release(&buffer);
}

/* Each argument is the one before it twice over. */
Test(symbol, does_not_spell_out_a_name_of_gigabytes, .timeout = 10)
{
	struct buffer buffer = { 0 };
	char symbol[512] = "_ZN1a1fI1bIiE";

	for (const char *last = "23456789ABCDEFGHIJKLMNOPQRSTUVW"; *last;
	     last++)
		sprintf(strchr(symbol, '\0'), "S1_IS%c_S%c_E", *last, *last);
	sprintf(strchr(symbol, '\0'), "EEvv");
	cr_assert_str_eq(query_display_name(&buffer, 0, span_of(symbol)).text,
			 "a::f");
	buffer_release(&buffer);
}
