/*
 * The parts of raw_encode(), for a profile that is too large to encode at once.
 * It is a head, the sections of its functions, nodes and counters, those of its
 * extras, and a checksum. Each function returns the end of what it wrote.
 */
#ifndef RUNTIME_RAW_ENCODE_H
#define RUNTIME_RAW_ENCODE_H

#include "runtime/raw/layout.h"

size_t raw_head_size(const struct raw_header *header);

/* Uses only the counts of `trees`. `size` is that of the whole profile. */
uint8_t *raw_put_head(uint8_t *out, const struct raw_profile *profile,
		      size_t size);

/* Takes no more room than a struct raw_file_section and the section's bytes. */
uint8_t *raw_put_section(uint8_t *out, const struct raw_extra *from,
			 const struct raw_codec *codec);

/* Their packed list: see packed.h for the room that it needs. */
uint8_t *raw_put_functions(uint8_t *list, const struct raw_trees *trees);

/* What the list of nodes has for the one at `position`. */
static inline uint64_t *
raw_put_node(uint64_t *fields, const struct raw_node *node, size_t position)
{
	const uint64_t up =
		node->parent == RAW_NO_PARENT ? 0 : position - node->parent;

	fields[0] = up << RAW_KIND_BITS | node->kind;
	fields[1] = node->callsite;
	fields[2] = node->function;
	return fields + RAW_NODE_FIELDS;
}

#endif
