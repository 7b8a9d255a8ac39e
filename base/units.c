#include "base/units.h"

#include "base/clock.h"

#include <string.h>

#define DIGITS "0123456789"
#define MAX_DIGITS 19 /* times any unit, they fit in 128 bits */

/* A unit and its size, or with a NULL name the end of a list of them. */
struct unit_size {
	const char *name;
	uint64_t size;
};

bool is_word(const char *text, const char *word)
{
	for (; *word; text++, word++) {
		const bool upper = *text >= 'A' && *text <= 'Z';

		if ((upper ? *text - 'A' + 'a' : *text) != *word)
			return false;
	}
	return !*text;
}

static bool parse_amount(const char *text, const struct unit_size *unit,
			 uint64_t *value)
{
	const size_t whole = strspn(text, DIGITS);
	size_t places =
		text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
	const char *rest = text + whole + (places ? places + 1 : 0);
	unsigned __int128 amount = 0;

	if (!whole || whole + places > MAX_DIGITS)
		return false;
	for (; text < rest; text++)
		if (*text != '.')
			amount = amount * 10 + (unsigned)(*text - '0');

	if (*rest == ' ')
		rest++;
	while (unit->name && !is_word(rest, unit->name))
		unit++;
	if (!unit->name || (places && unit->size == 1))
		return false;
	for (amount *= unit->size; places; places--)
		amount /= 10;
	if (amount > INT64_MAX)
		return false;
	*value = (uint64_t)amount;
	return true;
}

bool parse_duration(const char *text, uint64_t *duration)
{
	static const struct unit_size units[] = {
		{ "", SECOND },	  { "ms", MILLISECOND },
		{ "s", SECOND },  { "m", MINUTE },
		{ "h", HOUR },	  { "d", DAY },
		{ "w", 7 * DAY }, { 0 },
	};

	return parse_amount(text, units, duration);
}

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit_size units[] = {
		{ "k", KIB },	{ "kb", KIB },	{ "kib", KIB }, { "m", MIB },
		{ "mb", MIB },	{ "mib", MIB }, { "g", GIB },	{ "gb", GIB },
		{ "gib", GIB }, { "t", TIB },	{ "tb", TIB },	{ "tib", TIB },
		{ "", 1 },	{ "b", 1 },	{ 0 },
	};

	return parse_amount(text, units, bytes);
}

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit_size none[] = { { "", 1 }, { 0 } };

	return parse_amount(text, none, count);
}
