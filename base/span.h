#ifndef BASE_SPAN_H
#define BASE_SPAN_H

#include <string.h>

/* Part of a text; not terminated. */
struct span {
	const char *text;
	size_t length;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

#endif
