#include "store/model/kind.h"

#include "base/array.h"

#include <string.h>

static const struct {
	uint32_t bit;
	const char *word;
} words[] = {
	{ KIND_CONTEXTUAL, "contextual" },
	{ KIND_SAMPLED, "sampled" },
	{ KIND_ESTIMATED, "estimated" },
	{ KIND_IR, "ir" },
	{ KIND_CSIR, "csir" },
	{ KIND_ENTRY_FIRST, "entry-first" },
	{ KIND_LOOP_ENTRIES, "loop-entries" },
	{ KIND_BYTE_COVERAGE, "byte-coverage" },
	{ KIND_ENTRY_ONLY, "entry-only" },
	{ KIND_CORRELATED, "correlated" },
	{ KIND_MEMPROF, "memprof" },
	{ KIND_TEMPORAL, "temporal" },
};

const char *kind_format(char text[KIND_TEXT], uint32_t kind)
{
	const bool front_end =
		!(kind & (KIND_CONTEXTUAL | KIND_IR | KIND_MEMPROF));
	char *end = stpcpy(text, front_end ? "front-end" : "");

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		if (!(kind & words[i].bit))
			continue;
		if (end > text)
			*end++ = '+';
		end = stpcpy(end, words[i].word);
	}
	return text;
}

bool kind_add(uint32_t a, uint32_t b, uint32_t *sum)
{
	/* A memory profile alone goes with any ordinary counters. */
	if (a == KIND_MEMPROF && !(b & KIND_CONTEXTUAL))
		a = b;
	else if (b == KIND_MEMPROF && !(a & KIND_CONTEXTUAL))
		b = a;

	/* A bit of their hash keeps CSIR records apart from the others, and
	 * estimates add to exact counts. */
	if ((a ^ b) & ~(uint32_t)(KIND_CSIR | KIND_ESTIMATED))
		return false;
	*sum = a | b;
	return true;
}
