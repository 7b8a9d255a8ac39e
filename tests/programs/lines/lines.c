/* A line that ends with a number in a comment runs so many times. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

static void note(int value) /* 130 */
{
	sink += value; /* 130 */
}

NOINLINE static void spin(int turns) /* 110 */
{
	while (turns--)	       /* 10210 */
		sink ^= turns; /* 10100 */
}

NOINLINE static void classify(int large) /* 110 */
{
	if (large) {	    /* 110 */
		spin(1000); /* 10 */
	} else {
		note(1); /* 100 */
		spin(1); /* 100 */
	}
}

NOINLINE static void print(char *text, size_t size) /* 30 */
{
	snprintf(text, size, "%d", sink); /* 30 */
	memset(text, 0, size);		  /* 30 */
	note(2);			  /* 30 */
}

void never_called(void);
void never_called(void) /* 0 */
{
	sink = 0; /* 0 */
}

NOINLINE static void chain(int value) /* 1 */
{
	/* clang-format off */
	if (value				/* 1 */
	    || sink == 1) {			/* 0 */
		sink = 2;			/* 1 */
	} else if (sink == 3) {			/* 0 */
		abort();			/* 0 */
	}
	/* clang-format on */
}

static void (*volatile chosen)(char *, size_t) = print;

int main(void) /* 1 */
{
	char text[16];

	for (int i = 0; i < 100; i++)	    /* 101 */
		classify(0);		    /* 100 */
	for (int i = 0; i < 10; i++)	    /* 11 */
		classify(1);		    /* 10 */
	for (int i = 0; i < 30; i++)	    /* 31 */
		chosen(text, sizeof(text)); /* 30 */
	if (sink == 0x7fffffff)		    /* 1 */
		abort();		    /* 0 */
	chain(text[0] + 1);		    /* 1 */
	return 0;
}
