#include "store/format/instrprof/md5_lanes.h"

#include <criterion/criterion.h>

/* Lengths on both sides of each block's end, in lanes that finish unevenly. */
Test(md5_lanes, agrees_with_the_library_at_every_length)
{
	struct names names = { 0 };
	char text[600];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (char)hash_mix(i, 0);
	for (size_t i = 0; i < 301; i++)
		cr_assert(names_append(
			&names, 7, (struct span){ text + i, i * 97 % 301 }));
	cr_assert(md5_lanes_set_guids(&names));
	for (size_t i = 0; i < names.list.count; i++)
		cr_assert_eq(names.list.items[i].guid,
			     guid_of(name_text(&names, &names.list.items[i])));
	cr_assert_not(md5_lanes_set_guids(&names));
	names_release(&names);
}
