#include "../lib/price.h"

#include <stdio.h>
#include <stdlib.h>

unsigned handle_request(unsigned item);

static unsigned single(unsigned item);
static unsigned bundle(unsigned item);
static unsigned (*volatile kinds[])(unsigned) = { single, bundle, bundle };
static volatile unsigned sold;

NOINLINE static unsigned single(unsigned item)
{
	return price_of(item) + same_label(item);
}

/* Recursion through a pointer, which the runtime folds. */
NOINLINE static unsigned bundle(unsigned item)
{
	sold++;
	return item < 2 ? 1 : 1 + kinds[item / 2 % 3](item / 2);
}

NOINLINE unsigned handle_request(unsigned item)
{
	const unsigned price = kinds[item % 3](item);

#ifdef RECEIPT
	for (unsigned i = 0; i < item % 3; i++)
		sold++;
#endif
	return price;
}

/* It runs, but cannot return. */
NOINLINE static _Noreturn void close_shop(unsigned total)
{
	exit(printf("%u\n", total) < 0);
}

int main(int argc, char **argv)
{
	const unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 300;
	unsigned total = 0;

	if (!count)
		return 2;
	for (unsigned item = 0; item < count; item++)
		total += handle_request(item);
	close_shop(total);
}
