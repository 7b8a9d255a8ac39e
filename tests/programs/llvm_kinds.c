/*
 * Something for each part of an ordinary profile: branches, MC/DC decisions,
 * indirect calls, copies of varying size, and code that never runs. The
 * argument picks how much of each.
 */
#include <stdlib.h>
#include <string.h>

int llvm_unused(int x);

static char from[256], to[256];

static int square(int x)
{
	return x * x % 101;
}

static int halve(int x)
{
	return x / 2;
}

static int negate(int x)
{
	return -x;
}

static int (*volatile steps[])(int) = { square, square, square, square,
					square, halve,	halve,	negate };

__attribute__((noinline)) static int decide(int a, int b, int c)
{
	if ((a % 2 && b % 3) || (c > 40 && a != b))
		return 1;
	return a > 1000000 ? 2 : 0;
}

/* Long enough for the front end to hash it with MD5. */
__attribute__((noinline)) static int classify(int x)
{
	int class = 0;

	while (x > 9) {
		if (x % 7 == 0)
			class += 3;
		else if (x % 5 == 0)
			class += 2;
		else if (x % 3 == 0)
			class += 1;
		x /= 2;
	}
	return class;
}

int llvm_unused(int x)
{
	return x ? halve(x) : 7;
}

int main(int argc, char **argv)
{
	const int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	volatile int sum = 0;

	for (int i = 0; i < rounds; i++) {
		sum += steps[i % 8](i) + decide(i, i / 2, rounds - i);
		sum += classify(i);
		memcpy(to, from, i % 16 ? 8 : (size_t)i % 200);
		sum += to[i % 8];
	}
	return 0;
}
