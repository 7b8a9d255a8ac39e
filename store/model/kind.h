/* What a profile's counters mean. Kinds that differ are separate series. */
#ifndef STORE_MODEL_KIND_H
#define STORE_MODEL_KIND_H

#include <stdbool.h>
#include <stdint.h>

/*
 * The low nine are bits 55 to 63 of LLVM's version word. An ordinary profile
 * with none of them comes from clang's front end.
 */
enum kind {
	KIND_LOOP_ENTRIES = 1 << 0,
	KIND_IR = 1 << 1,
	KIND_CSIR = 1 << 2,
	KIND_ENTRY_FIRST = 1 << 3,
	KIND_CORRELATED = 1 << 4,
	KIND_BYTE_COVERAGE = 1 << 5,
	KIND_ENTRY_ONLY = 1 << 6,
	KIND_MEMPROF = 1 << 7,
	KIND_TEMPORAL = 1 << 8,

	KIND_CONTEXTUAL = 1 << 16,
	KIND_SAMPLED = 1 << 17,	  /* some root entries went unrecorded */
	KIND_ESTIMATED = 1 << 18, /* a sampling build scaled its counts up */

	/*
	 * These tell what a file holds beside its counters, so readers leave
	 * them out. Only a memory profile without counters has that kind.
	 */
	KIND_SECTIONS = KIND_MEMPROF | KIND_TEMPORAL,
};

/* In an IR profile, this bit of a hash marks a context-sensitive record. */
#define CSIR_BIT 60

/* Writes words such as "contextual" or "ir+entry-first"; returns `text`. */
#define KIND_TEXT 160
const char *kind_format(char text[KIND_TEXT], uint32_t kind);

/* Whether counts of two kinds may be added and, if so, the kind of the sum. */
bool kind_add(uint32_t a, uint32_t b, uint32_t *sum);

#endif
