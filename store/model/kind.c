#include "store/model/kind.h"

#include "store/base/array.h"

#include <string.h>

static const struct {
	uint32_t bit;
	const char *word;
} words[] = {
	{ CTXPROF_KIND_CONTEXTUAL, "contextual" },
	{ CTXPROF_KIND_SAMPLED, "sampled" },
	{ CTXPROF_KIND_IR, "ir" },
	{ CTXPROF_KIND_CSIR, "csir" },
	{ CTXPROF_KIND_ENTRY_FIRST, "entry-first" },
	{ CTXPROF_KIND_LOOP_ENTRIES, "loop-entries" },
	{ CTXPROF_KIND_BYTE_COVERAGE, "byte-coverage" },
	{ CTXPROF_KIND_ENTRY_ONLY, "entry-only" },
	{ CTXPROF_KIND_CORRELATED, "correlated" },
	{ CTXPROF_KIND_MEMPROF, "memprof" },
	{ CTXPROF_KIND_TEMPORAL, "temporal" },
};

const char *ctxprof_kind_format(char text[CTXPROF_KIND_TEXT], uint32_t kind)
{
	const bool front_end =
		!(kind & (CTXPROF_KIND_CONTEXTUAL | CTXPROF_KIND_IR |
			  CTXPROF_KIND_MEMPROF));
	char *end = stpcpy(text, front_end ? "front-end" : "");

	for (size_t i = 0; i < CTXPROF_LENGTH(words); i++) {
		if (!(kind & words[i].bit))
			continue;
		if (end > text)
			*end++ = '+';
		end = stpcpy(end, words[i].word);
	}
	return text;
}

bool ctxprof_kind_add(uint32_t a, uint32_t b, uint32_t *sum)
{
	/* A memory profile alone goes with any ordinary counters. */
	if (a == CTXPROF_KIND_MEMPROF && !(b & CTXPROF_KIND_CONTEXTUAL))
		a = b;
	else if (b == CTXPROF_KIND_MEMPROF && !(a & CTXPROF_KIND_CONTEXTUAL))
		b = a;

	/* A bit of their hash keeps CSIR records apart from the others. */
	if ((a ^ b) & ~(uint32_t)CTXPROF_KIND_CSIR)
		return false;
	*sum = a | b;
	return true;
}
