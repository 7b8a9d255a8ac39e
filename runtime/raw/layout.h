/* The bytes of a raw profile, as the encoder and the decoder share them. */
#ifndef RUNTIME_RAW_LAYOUT_H
#define RUNTIME_RAW_LAYOUT_H

#include "runtime/raw/raw.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "the structures below are copied to and from files");

#define RAW_MAGIC "\211CTXRAW\n"
#define RAW_MAGIC_SIZE 8
#define RAW_CHECKSUM_SIZE 8

enum {
	RAW_SATURATED = 1,
	RAW_POOL = 2,
	RAW_MORE = 4,
	RAW_ESTIMATED =
		8, /* the labels are followed by the number of samples */
	RAW_FLAGS = 15,
};

/* Followed by the build id, then the service and labels, each with its NUL. */
struct raw_file_header {
	char magic[RAW_MAGIC_SIZE];
	uint32_t version;
	uint32_t flags;
	uint64_t size; /* of the profile, from the magic through the checksum */
	uint8_t id[RAW_ID_SIZE];
	uint8_t origin[RAW_ID_SIZE];
	uint64_t revision;
	uint64_t window_start;
	uint64_t window_length;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t profiles;
	uint64_t folded;
	uint64_t spilled;
	uint64_t counter_count;
	uint32_t node_count;
	uint32_t function_count;
	uint32_t kind;
	uint32_t roots;
	uint32_t build_size;
	uint32_t service_size;
	uint32_t labels_size;
} __attribute__((packed));

/* Followed by its bytes, which are compressed unless the sizes are equal. */
struct raw_file_section {
	uint32_t type;
	uint64_t module;
	uint64_t size;
	uint64_t stored_size;
} __attribute__((packed));

/*
 * Each of the three required sections is a list of packed integers: so many
 * for each function, for each node, or one for each counter.
 */
#define RAW_FUNCTION_FIELDS 3
#define RAW_NODE_FIELDS 3

/* A node's first field is the distance to its parent, above its kind. */
#define RAW_KIND_BITS 4

/* In place of a parent's kind, for a node that has none. */
#define RAW_TOP (1U << RAW_KIND_BITS)

#define RAW_BIT(kind) (1U << RAW_##kind)
#define RAW_IN_TREE (RAW_BIT(ROOT) | RAW_BIT(CALL) | RAW_BIT(UNHANDLED))

static inline bool raw_stands_below(uint32_t kind, uint32_t parent_kind)
{
	static const uint32_t parents[1 << RAW_KIND_BITS] = {
		[RAW_ROOT] = 1U << RAW_TOP,
		[RAW_CALL] = RAW_IN_TREE,
		[RAW_UNHANDLED] = RAW_BIT(ROOT),
		[RAW_FLAT] = 1U << RAW_TOP,
		[RAW_LINK_ANCESTOR] = RAW_IN_TREE | RAW_BIT(FLAT),
		[RAW_LINK_ROOT] = RAW_IN_TREE | RAW_BIT(FLAT),
		[RAW_LINK_FLAT] = RAW_IN_TREE | RAW_BIT(FLAT),
		[RAW_TOTAL] = RAW_BIT(ROOT),
		[RAW_SIZE] = RAW_IN_TREE | RAW_BIT(FLAT),
		[RAW_INDIRECT] = RAW_IN_TREE | RAW_BIT(FLAT),
	};

	return (parents[kind] >> parent_kind) & 1;
}

/* The highest callsite that a node may have: 0 if its kind has none. */
static inline uint32_t raw_last_callsite(uint32_t kind)
{
	const uint32_t kinds = RAW_BIT(CALL) | RAW_BIT(LINK_ANCESTOR) |
			       RAW_BIT(LINK_ROOT) | RAW_BIT(LINK_FLAT) |
			       RAW_BIT(SIZE) | RAW_BIT(INDIRECT);

	return kinds & 1U << kind ? UINT32_MAX : 0;
}

static inline enum raw_status raw_fail(struct raw_error *err,
				       enum raw_status status, uint64_t offset,
				       const char *expected, uint64_t found)
{
	*err = (struct raw_error){ status, offset, expected, found };
	return status;
}

static inline enum raw_status raw_no_memory(struct raw_error *err)
{
	return raw_fail(err, RAW_NOMEM, 0, "more memory", 0);
}

#endif
