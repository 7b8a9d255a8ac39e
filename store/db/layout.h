/*
 * The store's format, which ctxprof-store(5) describes. Like LMDB's own pages,
 * these records are in the machine's byte order. They have no padding, and any
 * change to them needs a new version and a migration.
 */
#ifndef STORE_DB_LAYOUT_H
#define STORE_DB_LAYOUT_H

#include "store/model/profile.h"

#include <assert.h>

#define CTXPROF_DB_VERSION 1

/* key -> value */
enum ctxprof_db_table {
	CTXPROF_TABLE_META,	    /* 0 -> meta; 1 -> time of expiry */
	CTXPROF_TABLE_SERIES,	    /* digest -> series id, series text */
	CTXPROF_TABLE_DICTIONARIES, /* digest -> dictionary header */
	CTXPROF_TABLE_PAGES,	    /* dictionary, array, page -> items */
	CTXPROF_TABLE_SUMS,	    /* series, hour -> sum */
	CTXPROF_TABLE_COUNTS,	    /* series, hour, chunk -> packed chunk */
	CTXPROF_TABLE_ANNEXES,	    /* series, hour, part -> blob */
	CTXPROF_TABLE_NAMES,	    /* GUID -> name, NUL */
	CTXPROF_TABLE_MODULES,	    /* module, part -> function table blob */
	CTXPROF_TABLE_HASHES,	    /* module, GUID, counters -> hash */
	CTXPROF_TABLE_TIMED_IDS,    /* id -> second at which it was merged */
	CTXPROF_TABLE_OTHER_IDS,    /* the same, for ids that hold no time */
	CTXPROF_TABLE_REJECTS,	    /* id -> reject, series, name, reason */
	CTXPROF_TABLES
};

/* The "hour" under which a series' total is kept; it sorts last. */
#define CTXPROF_ALL_TIME UINT32_MAX

struct ctxprof_db_meta {
	uint32_t version; /* first in every version */
	uint32_t next_id; /* for series and dictionaries */
	struct ctxprof_id id;
	uint64_t revision;
	uint64_t horizon; /* the time in the newest forgotten id */
};

struct ctxprof_db_sum {
	uint64_t profiles, first, last, folded, spilled;
	uint64_t revision, contexts, entries, bytes;
	uint32_t hours; /* 0 for the total */
	uint32_t saturated;
};

struct ctxprof_db_reject {
	uint64_t time;
	uint64_t status;
};

/*
 * A dictionary numbers the functions and nodes of some series, and gives each
 * its place in their vectors of counts. Those stay until it is renumbered.
 * It is four arrays, each cut into pages that fit one page of LMDB.
 */
enum ctxprof_db_array {
	CTXPROF_ARRAY_FUNCTIONS,
	CTXPROF_ARRAY_NODES,  /* the model's nodes */
	CTXPROF_ARRAY_CHAINS, /* one for each node */
	CTXPROF_ARRAY_SLOTS,
	CTXPROF_ARRAYS
};

struct ctxprof_db_dictionary {
	uint64_t revision;
	uint32_t id;
	uint32_t kind;
	uint32_t lengths[CTXPROF_ARRAYS];
	uint32_t cells;
	uint32_t first_root, first_flat; /* chains of siblings */
	uint32_t unused;
};

/*
 * One with no counters stands for a GUID as the target of links and of call
 * values, and its chain is of those.
 */
struct ctxprof_db_function {
	uint64_t guid, shape;
	uint64_t hash; /* if its module's table had arrived when it was added */
	uint32_t counters;
	uint16_t mark, hashed;
	uint32_t value_sites[CTXPROF_VALUE_KINDS], bitmap_bytes;
	uint32_t cell; /* of its total; an ordinary flat node shares it */
	uint32_t first_node;
};

/* Chains run from the newest node to the oldest, and end at CTXPROF_NONE. */
struct ctxprof_db_chains {
	uint32_t first_child, next_sibling;
	uint32_t next_of_function;
};

/*
 * The hash table on the GUID: open addressing, a slot for each function, in
 * whole pages. A slot repeats all that a lookup needs to reach the counts.
 */
struct ctxprof_db_slot {
	uint64_t guid;
	uint64_t shape; /* or the hash, if the function has one */
	uint32_t counters, cell;
	uint32_t function;
	uint8_t mark;
	uint8_t used;
	uint8_t more; /* a later slot answers the same search */
	uint8_t hashed;
};

static_assert(sizeof(struct ctxprof_db_meta) == 40, "format");
static_assert(sizeof(struct ctxprof_db_sum) == 80, "format");
static_assert(sizeof(struct ctxprof_db_dictionary) == 48, "format");
static_assert(sizeof(struct ctxprof_db_function) == 56, "format");
static_assert(sizeof(struct ctxprof_node) == 24, "format");
static_assert(sizeof(struct ctxprof_db_slot) == 32, "format");

static inline uint32_t ctxprof_item_size(enum ctxprof_db_array array)
{
	static const uint32_t sizes[] = {
		sizeof(struct ctxprof_db_function),
		sizeof(struct ctxprof_node),
		sizeof(struct ctxprof_db_chains),
		sizeof(struct ctxprof_db_slot),
	};

	return sizes[array];
}

/* 4096 bytes, less LMDB's page header and our checksum. */
static inline uint32_t ctxprof_items_per_page(enum ctxprof_db_array array)
{
	return (4096 - 16 - 8) / ctxprof_item_size(array);
}

/* Where the search for a GUID's shapes, or for the edges to it, starts. */
static inline uint32_t ctxprof_home_slot(uint64_t guid, bool edges,
					 uint32_t slots)
{
	return (uint32_t)((ctxprof_mix(guid, edges) >> 32) * slots >> 32);
}

/* Such a context has its weight, the sum of its subtree, just before `cell`. */
static inline bool ctxprof_node_has_weight(const struct ctxprof_node *node)
{
	return ctxprof_node_is_context(node) && node->kind != CTXPROF_NODE_FLAT;
}

static inline struct ctxprof_function
ctxprof_function_of_record(const struct ctxprof_db_function *record)
{
	const uint32_t *sites = record->value_sites;

	return (struct ctxprof_function){
		.guid = record->guid,
		.shape = record->shape,
		.counters = record->counters,
		.mark = record->mark,
		.value_sites = { sites[0], sites[1], sites[2] },
		.bitmap_bytes = record->bitmap_bytes,
		.hashed = record->hashed,
		.hash = record->hash,
	};
}

#endif
