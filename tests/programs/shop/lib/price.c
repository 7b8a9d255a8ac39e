#include "price.h"

#include <string.h>

static volatile unsigned audits;

NOINLINE static unsigned round_up(unsigned price)
{
	while (price % 5) {
		audits++;
		price++;
	}
	return price;
}

NOINLINE unsigned price_of(unsigned item)
{
	unsigned price = round_up(item * 7);

#ifdef SURCHARGE
	for (unsigned i = 0; i < item % 4; i++)
		price += audits;
#endif
#ifdef SECOND_ROUNDING
	price = round_up(price + 1);
#endif
	return price;
}

/* Never called. */
unsigned discount(unsigned price)
{
	return price > 100 ? round_up(price / 2) : price;
}

/* Its sizes vary, so ordinary PGO has value sites here. */
NOINLINE unsigned same_label(unsigned item)
{
	static char labels[2][64];

	memset(labels[item % 2], (int)(item % 3), item % 64);
	return !memcmp(labels[0], labels[1], item % 32);
}
