/* The text that tests/e2e/rawprofile.py reads: a line for each context. */
#ifndef CONTEXT_LINE_H
#define CONTEXT_LINE_H

#include <ctxprof.h>
#include <inttypes.h>
#include <stdio.h>

static inline void print_context(FILE *file,
				 const struct ctxprof_context *context)
{
	fprintf(file, "%" PRIu32 " %d %" PRIu32 " %" PRIu64, context->depth,
		(int)context->kind, context->callsite, context->guid);
	for (uint32_t i = 0; i < context->counter_count; i++)
		fprintf(file, " %" PRIu64, context->counters[i]);
	fputc('\n', file);
}

#endif
