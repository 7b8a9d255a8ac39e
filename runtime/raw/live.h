/*
 * A running process's nodes, as they lie in its memory or, in continuous mode,
 * in its live file. They name each other by number as well as by address, so
 * one linear pass serves both a dump and the recovery of a dead process's file.
 */
#ifndef RUNTIME_RAW_LIVE_H
#define RUNTIME_RAW_LIVE_H

#include "runtime/raw/sum.h"

#define RAW_LIVE_MAGIC "\211CTXLIV\n"

/* The header and every block start at a multiple of this. */
#define RAW_LIVE_GRAIN 4096

enum raw_live_kind {
	RAW_LIVE_NODES,	 /* of a process in continuous mode */
	RAW_LIVE_OUTBOX, /* whole profiles, from processes that can make no file
			  */
	RAW_LIVE_TALLY, /* how many of those have yet to deliver their counts */
};

struct raw_live_header {
	char magic[8];
	uint32_t version;
	uint32_t kind;
	union {
		uint64_t checkpoint; /* its offset; 0: nothing to recover */
		uint64_t capacity;   /* of an outbox, from its first entry on */
		uint64_t awaited;    /* in a tally */
	};
	uint8_t id[RAW_ID_SIZE];
};

/*
 * On overlayfs a mapping does not hold the file's lock, which so goes when the
 * program closes our descriptor. There each process also holds a robust mutex,
 * whose futex the kernel marks at its death. In a copy of the file, or after a
 * reboot, they mean nothing.
 */
#define RAW_LIVE_OWNERS_AT 64
#define RAW_LIVE_OWNERS 62

struct raw_live_owner {
	uint32_t futex;
} __attribute__((aligned(64)));

struct raw_live_owners {
	uint64_t inode; /* 0 if they are not in use */
	char boot_id[36];
	struct raw_live_owner owners[RAW_LIVE_OWNERS];
};

/*
 * An outbox's entries lie end to end from RAW_OUTBOX_AT, each padded to 8
 * bytes. A process claims one by setting its size, which is 0 until then.
 */
#define RAW_OUTBOX_AT 65536

struct raw_outbox_entry {
	uint32_t size;
	uint32_t is_whole;
	uint8_t profile[];
};

static inline size_t raw_outbox_entry_size(size_t size)
{
	return sizeof(struct raw_outbox_entry) + (size + 7) / 8 * 8;
}

enum raw_live_type {
	RAW_LIVE_UNUSED,
	RAW_LIVE_FIRST, /* the first nodes of a thread */
	RAW_LIVE_FURTHER,
	RAW_LIVE_CHECKPOINT,
};

/* `type` is stored last, and `used` after each whole node. */
struct raw_live_block {
	uint64_t type;
	uint64_t size; /* with this header */
	uint64_t used; /* without it */
	uint64_t next; /* offset of the thread's next block, or 0 */
	struct raw_live_block *next_in_memory;
};

/*
 * Follows a checkpoint's block header, and is followed by three raw profiles of
 * these sizes. What the process had not written is its nodes, plus `merged`,
 * less `written`, which also has the header and tables for it. `pending` is a
 * dump that `written` includes but that may not have gone out.
 */
struct raw_live_checkpoint {
	uint64_t written;
	uint64_t merged;
	uint64_t pending;
};

/*
 * Counters start RAW_LIVE_NODE_SIZE bytes into a node and are followed by a
 * word for each callsite. A link's count is not part of its target's counter 0.
 */
struct raw_live_node {
	uint64_t guid;
	uint64_t module;
	uint32_t counters;
	uint32_t callsites;
	uint32_t parent; /* numbers count the nodes of one thread */

	/*
	 * A link's or an entry's target; a size's site; or how many of a
	 * context's counters, the last ones, are those of indirect callsites.
	 */
	uint32_t target;
	uint32_t callsite; /* without a parent, its weight less one */
	uint16_t kind;
	uint16_t flags;
};

enum raw_live_flag {
	/* A flat node, or a link to one, for calls that lost their context. */
	RAW_LIVE_SPILLED = 1,
	/* A link to a root that draws lots, and so counts its own entries. */
	RAW_LIVE_DRAWS = 2,
	/* Its module is unloaded, and may come back to the same address. */
	RAW_LIVE_ASLEEP = 4,
};

/* What the counts of a node without a parent, and all below it, are worth. */
static inline uint32_t raw_live_weight(const struct raw_live_node *top)
{
	return top->callsite + 1;
}

/*
 * The classes of size that clang's optimiser expects, each by its least. A node
 * of sizes has a counter for each. In version 2 it had one, for the size that
 * stood in place of its GUID.
 */
#define RAW_LIVE_SIZES 22
extern const uint16_t raw_live_sizes[RAW_LIVE_SIZES];

#define RAW_LIVE_NODE_SIZE 88

static inline size_t raw_live_node_size(uint32_t counters, uint32_t callsites)
{
	return RAW_LIVE_NODE_SIZE + ((size_t)counters + callsites) * 8;
}

/* What became of one of the thread's nodes. */
struct raw_live_scanned {
	uint32_t number; /* of a context in the sum, or RAW_NONE */
	uint32_t weight;
};

/* Starts as all zeros but `sum`. Set `count` to 0 for each new thread. */
struct raw_live_scan {
	struct raw_sum *sum;
	struct raw_live_scanned *nodes;
	size_t count;
	size_t capacity;
};

/*
 * Add the nodes in the first `used` bytes after a block's header to the sum.
 * The thread may be adding to their counters meanwhile. An error's offset
 * counts from the block.
 */
enum raw_status raw_live_scan(struct raw_live_scan *scan, const void *block,
			      size_t used, struct raw_error *err);

#endif
