/*
 * See main.c. Compile it with and without -DLARGE.
 *
 * ROOTS: handle_request
 */
#ifdef LARGE

#define BIT(n)               \
	if (bits >> (n) & 1) \
		__asm__ volatile("# " #n);

static void helper(int bits)
{
	BIT(0) BIT(1) BIT(2) BIT(3) BIT(4) BIT(5) BIT(6)
}

void (*const large_helper)(int) = helper;

#else

static void helper(int bits)
{
	(void)bits;
}

void (*const small_helper)(int) = helper;

#endif
