/*
 * The store's format, which ctxprof-store(5) describes. Like LMDB's own pages,
 * these records are in the machine's byte order. They have no padding.
 */
#ifndef STORE_DB_SCHEMA_H
#define STORE_DB_SCHEMA_H

#include "store/model/profile.h"

#include <assert.h>

#define DB_VERSION 2

/* key -> value. A list is many records, as runs.h describes. */
enum db_table {
	DB_TABLE_META,	       /* see enum db_meta_kind */
	DB_TABLE_SERIES,       /* digest -> series id, series text */
	DB_TABLE_DICTIONARIES, /* digest -> dictionary header */
	DB_TABLE_PAGES,	       /* dictionary -> list of blocks */
	DB_TABLE_SUMS,	       /* series, hour -> sum */
	DB_TABLE_COUNTS,       /* series, hour -> see enum db_form */
	DB_TABLE_METADATA,     /* series, hour, part -> blob */
	DB_TABLE_NAMES,	       /* list of GUIDs and names */
	DB_TABLE_MODULES,   /* module, is it its source map -> list of pieces */
	DB_TABLE_HASHES,    /* module, the same -> list of hashes, or of uses */
	DB_TABLE_TIMED_IDS, /* list of ids, with when and where each was merged
			     */
	DB_TABLE_OTHER_IDS, /* the same, for ids that hold no time */
	DB_TABLE_REJECTS,   /* id -> reject, series, name, reason */
	DB_TABLE_PIECES,    /* digest, 0 -> users; digest, 1, part -> blob */
	DB_TABLES
};

/* The keys of DB_TABLE_META start with one of these. */
enum db_meta_kind {
	DB_META_STORE,	      /* -> meta */
	DB_META_EXPIRY,	      /* -> windows that ended by then were pruned */
	DB_META_FORGOTTEN,    /* hour -> the newest forgotten id made in it */
	DB_META_PORTIONS,     /* series, epoch -> series id of its portions */
	DB_META_REPEATS,      /* series digest, hour -> repeat, series text */
	DB_META_BASELINES,    /* number, part -> blob */
	DB_META_TABLE_USES,   /* module -> when it last came or was needed */
	DB_META_NAME_LISTS,   /* time, part -> blob of the GUIDs taught then */
	DB_META_SYMFILES,     /* digest of a build, part -> blob */
	DB_META_SYMFILE_USES, /* the same digest -> when it was last needed */
	DB_META_PROGRESS,     /* digest of a receiver's URL -> progress */
};

/* The "hour" under which a series' total is kept; it sorts last. */
#define DB_ALL_TIME UINT32_MAX

/* See clock.h. The rest is the kernel's count when `time` was last set. */
struct db_clock {
	uint64_t time;
	uint32_t boot, uptime;
};

struct db_meta {
	uint32_t version; /* first in every version */

	/*
	 * For series, dictionaries and baselines. It only grows, so records
	 * keep its value as the `serial` of their last change, for forwarding.
	 */
	uint32_t next_id;
	struct id id;
	uint64_t revision;

	/* Of its time before epochs: the newest forgotten id, and the expiry.
	 */
	uint64_t horizon, old_expiry;

	struct db_clock clock;
	uint64_t baseline_bytes;
	uint64_t ids; /* how many are remembered */
	uint32_t epoch;
	uint32_t unused;
};

/* How the counts of a sum are kept. */
enum db_form {
	DB_FORM_NONE,
	DB_FORM_PACKED,	    /* a list of chunks */
	DB_FORM_COMPRESSED, /* a blob of frames */
};

struct db_sum_record {
	uint64_t profiles, first, last, folded, spilled, samples;
	uint64_t revision, contexts, entries, bytes;
	uint32_t dictionary, epoch, serial, open;
	uint16_t hours; /* 0 for the total */
	uint8_t form, saturated, wide, split, keep_hour, unused;
};

/* In place of the series of an id whose window was deleted. */
#define DB_DELETED UINT32_MAX

struct db_id_record {
	uint32_t merged; /* the second, by the store's clock; never 0 */

	/* Where it went. A file that has grown has the hour DB_ALL_TIME. */
	uint32_t series, hour, epoch;
	uint32_t profiles; /* 0 if another id stands for them */

	uint32_t digest;   /* of its bytes, if other bytes may come under it */
	uint32_t baseline; /* if it can grow: the number of its counts so far */
};

struct db_forgotten {
	uint64_t made, merged;
};

/* A roll-up's window of which some profiles are counted in other series. */
struct db_repeat_record {
	uint64_t length, revision, profiles;
};

struct db_reject_record {
	uint64_t time;
	uint32_t status, serial;
};

struct db_table_use {
	uint64_t time, serial;
};

/*
 * A dictionary numbers the functions and nodes of some series, and gives each
 * its place in their vectors of counts. Those stay until it is renumbered.
 * It is four arrays, which blocks.h keeps.
 */
enum db_array {
	DB_ARRAY_FUNCTIONS,
	DB_ARRAY_NODES,	 /* the model's nodes */
	DB_ARRAY_CHAINS, /* one for each node */
	DB_ARRAY_SLOTS,
	DB_ARRAYS
};

struct db_dictionary_header {
	uint64_t revision;
	uint32_t id;
	uint32_t kind;
	uint32_t lengths[DB_ARRAYS];
	uint32_t cells;
	uint32_t first_root, first_flat; /* chains of siblings */
	uint32_t unused;
};

/*
 * One with no counters stands for a GUID as the target of links and of call
 * values, and its chain is of those.
 */
struct db_function {
	uint64_t guid, shape;
	uint64_t hash; /* if its module's table had arrived when it was added */
	uint32_t counters;
	uint16_t mark, hashed;
	uint32_t value_sites[VALUE_KINDS], bitmap_bytes;
	uint32_t cell; /* of its total; an ordinary flat node shares it */
	uint32_t first_node;
};

/* Chains run from the newest node to the oldest, and end at NO_INDEX. */
struct db_chains {
	uint32_t first_child, next_sibling;
	uint32_t next_of_function;
};

/* The hash table on the GUID: open addressing, a slot for each function. */
struct db_slot {
	uint32_t function; /* or NO_INDEX */

	/* Its own, so that fetching the counts need not wait for it. */
	uint32_t cell;
	uint32_t counters : 25;

	uint32_t more : 1; /* a later slot answers the same search */
	uint32_t tag : 6;
};

static_assert(sizeof(struct db_meta) == 88, "format");
static_assert(sizeof(struct db_sum_record) == 104, "format");
static_assert(sizeof(struct db_id_record) == 28, "format");
static_assert(sizeof(struct db_dictionary_header) == 48, "format");
static_assert(sizeof(struct db_function) == 56, "format");
static_assert(sizeof(struct node) == 24, "format");
static_assert(sizeof(struct db_slot) == 12 && MAX_COUNTERS < 1 << 25, "format");

/* Where the search for a GUID's shapes, or for the edges to it, starts. */
static inline uint32_t db_home_slot(uint64_t guid, bool edges, uint32_t slots)
{
	return (uint32_t)((hash_mix(guid, edges) >> 32) * slots >> 32);
}

/* Spares a search most of the functions that it passes. */
static inline uint32_t db_slot_tag(uint64_t guid, bool edges)
{
	return hash_mix(guid, edges) & 0x3f;
}

/*
 * Just before its `cell`, such a context has the sum of the counters of all
 * contexts below it. Its weight is that plus its own.
 */
static inline bool db_node_has_weight(const struct node *node)
{
	return node_is_context(node) && node->kind != NODE_FLAT;
}

static inline struct function
db_function_of_record(const struct db_function *record)
{
	const uint32_t *sites = record->value_sites;

	return (struct function){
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
