/*
 * The raw profile format, described in ctxraw(5). Nothing here allocates,
 * prints or keeps state: the caller supplies memory and a codec.
 */
#ifndef RUNTIME_RAW_RAW_H
#define RUNTIME_RAW_RAW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/raw/codec.h"

#define RAW_VERSION 3
#define RAW_OLDEST_VERSION 2
#define RAW_VERSIONS "raw profile version 2 or 3" /* for messages */
#define RAW_ID_SIZE 16
#define RAW_ORIGIN_STORE \
	6 /* the bytes of an origin before this tell its epoch */
#define RAW_BUILD_MAX 64
#define RAW_NO_PARENT UINT32_MAX

enum raw_status {
	RAW_OK,
	RAW_CORRUPT,
	RAW_TRUNCATED,
	RAW_NEWER,     /* `found` is the file's version */
	RAW_TOO_LARGE, /* `found` is the size that it declares */
	RAW_NOMEM,
	RAW_LOST, /* the counts of `found` processes */
};

/* Reads as "at byte OFFSET: expected EXPECTED, found FOUND". */
struct raw_error {
	enum raw_status status;
	uint64_t offset;
	const char *expected; /* a string constant */
	uint64_t found;
};

/* How roots were chosen; several bits may be set. */
enum raw_roots {
	RAW_ROOTS_COMPILED = 1,
	RAW_ROOTS_NAMED = 2,
	RAW_ROOTS_DETECTED = 4,
	RAW_ROOTS_ENTRY = 8,
};

/* What is known of a profile without decompressing any of it. */
struct raw_header {
	/* A UUIDv7: it starts with 48 big-endian bits of Unix milliseconds. */
	uint8_t id[RAW_ID_SIZE];
	const char *service;
	const char *labels; /* "key=value,key=value", or "" */
	const uint8_t *build;
	uint32_t build_size; /* at most RAW_BUILD_MAX */
	uint32_t kind;	     /* the store's flags; 0 from the runtime */
	uint32_t roots;	     /* enum raw_roots */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t folded;   /* calls that were counted in an ancestor */
	uint64_t spilled;  /* calls that lost their context to the budget */
	uint64_t profiles; /* how many were summed to make this one */
	uint64_t samples;  /* the draws that a sampling build won */
	bool estimated;	   /* some counts were scaled up from samples */
	bool saturated;
	bool pool; /* processes add to this file: see spool.h */
	bool more; /* another profile follows in the same file */

	/* Zero but in a store's roll-up. */
	uint8_t origin[RAW_ID_SIZE];
	uint64_t revision;
	uint64_t window_start; /* Unix seconds */
	uint64_t window_length;
};

struct raw_function {
	uint64_t guid;
	uint64_t module;    /* see raw_module_id() */
	uint32_t counters;  /* may be 0 if no context is of the function */
	uint32_t callsites; /* known only inside the process; not in files */
};

/*
 * Kinds up to FLAT hold their function's counters; the rest hold one count.
 * Files keep these numbers, as stores keep those of the model's node_kind, so
 * the two cannot be one enum: ctxraw.h in the store maps each to the other.
 */
enum raw_kind {
	RAW_ROOT,	   /* no parent */
	RAW_CALL,	   /* below a root, call or unhandled node */
	RAW_UNHANDLED,	   /* below a root; callsite 0 */
	RAW_FLAT,	   /* no parent; only links and sizes below it */
	RAW_LINK_ANCESTOR, /* links stand below any of the above */
	RAW_LINK_ROOT,
	RAW_LINK_FLAT,
	RAW_TOTAL,	/* below a root: its TotalRootEntryCount */
	RAW_LIVE_ENTRY, /* in live files only: entries from no known callsite */

	/*
	 * Stands where a link may. How often size site `callsite` saw the size
	 * that its function has in place of a GUID.
	 */
	RAW_SIZE,

	/* Likewise: all calls from indirect site `callsite`, whatever they
	 * reached. */
	RAW_INDIRECT,

	RAW_LIVE_SAMPLES, /* in live files only: the draws that were won */
};

struct raw_node {
	uint32_t parent;   /* an earlier node, or RAW_NO_PARENT */
	uint32_t callsite; /* 0 where the kind has none */
	uint32_t function; /* for a link the callee, for a total the root */
	uint32_t kind;	   /* enum raw_kind */
};

/* `counters` holds each node's counters in turn. */
struct raw_trees {
	struct raw_function *functions;
	struct raw_node *nodes;
	uint64_t *counters;
	uint32_t function_count;
	uint32_t node_count;
	uint64_t counter_count;
};

static inline uint32_t raw_node_width(const struct raw_trees *trees,
				      const struct raw_node *node)
{
	return node->kind <= RAW_FLAT
		       ? trees->functions[node->function].counters
		       : 1;
}

/* The first 8 bytes of a build id, little-endian and padded with zeros. */
uint64_t raw_module_id(const uint8_t *build, size_t size);

enum raw_section_type {
	RAW_FUNCTIONS = 1,
	RAW_NODES,
	RAW_COUNTERS,
	RAW_TABLE,	/* one module's function table: see table.h */
	RAW_NAMES,	/* see raw_name_put() */
	RAW_BUILD_NAME, /* from a store: a build that is no build id */
	RAW_MEMBERS,	/* from a store: the ids in a roll-up's window */
	RAW_SOURCE,	/* one module's source map: see source.h */
	RAW_RECORDS,	/* from a store: an ordinary profile's counts */
	RAW_METADATA,	/* from a store: the rest of that profile */
	RAW_NOTICE,	/* from a store: what it forwards beside counts */
};

/* An optional section: a table or names. */
struct raw_extra {
	uint32_t type;
	uint64_t module; /* 0 for names */
	const void *bytes;
	size_t size;
};

/* Memory that the caller releases all at once, after the call that took it. */
struct raw_memory {
	/* Zeroed and aligned to 8, or NULL. */
	void *(*allocate)(void *context, size_t size);
	void *context;
};

/* Writing */

struct raw_profile {
	struct raw_header header;
	struct raw_trees trees;
	const struct raw_extra *extras;
	uint32_t extra_count;

	/* If set, these stand in for `trees.counters`: see packed.h. */
	const uint8_t *packed;
	size_t packed_size;
};

/* How much memory raw_encode() needs; it touches far less. */
size_t raw_encode_bound(const struct raw_profile *profile);

/*
 * Encode `profile` at the start of `out` and return its length. A section that
 * does not shrink is stored as it is, so this does
 * not fail; with no `codec` all are. A bundle is several results end to end,
 * all but the last with `header.more`.
 */
size_t raw_encode(void *out, const struct raw_profile *profile,
		  const struct raw_codec *codec);

/*
 * Write one entry of a names section at `out` and return its length, which is
 * `length` + 9. The name holds no zero byte.
 */
size_t raw_name_put(void *out, uint64_t guid, const char *name, size_t length);

/* Reading */

/* What the first RAW_OUTLINE_SIZE bytes of a profile say, unchecked. */
#define RAW_OUTLINE_SIZE 56
struct raw_outline {
	uint64_t size;
	bool more, rollup;
};

/* False if there are too few bytes, or no profile starts so. */
bool raw_outline(struct raw_outline *outline, const void *bytes, size_t size);

/* A section as it lies in the file. */
struct raw_section {
	uint32_t type;
	uint64_t module;
	size_t size; /* once expanded */
	const uint8_t *stored;
	size_t stored_size;
	uint64_t offset;
	bool is_zstd; /* if it is compressed: it is from version 2 */
};

/* One checked profile. Its pointers lead into the file's bytes. */
struct raw_view {
	struct raw_header header;
	uint32_t function_count;
	uint32_t node_count;
	uint64_t counter_count;
	uint32_t version;
	size_t scratch_size; /* what decoding needs beside the arrays */
	size_t end;	     /* where the next profile of a bundle starts */

	const uint8_t *file;
	struct raw_section functions, nodes, counters;
	size_t extras;
};

/*
 * Check the header, the section sizes and the checksum of the profile at
 * `offset` of a whole file, decompressing nothing. The profile is refused if
 * its arrays, scratch space and optional sections would take more than `limit`
 * bytes. While `header.more` is set, open the next one at `view->end`.
 */
enum raw_status raw_open(struct raw_view *view, const void *file, size_t size,
			 size_t offset, size_t limit, struct raw_error *err);

/*
 * Fill the three arrays of `trees`, which the caller has sized by the view's
 * counts, and set its counts. On success every index is in range, every node
 * has a parent that its kind allows, and the widths of the nodes add up to
 * `counter_count`. Two nodes may have one key; their counts add. If
 * `trees->counters` is NULL they are left packed at the start of `scratch`.
 */
enum raw_status raw_decode(struct raw_trees *trees, const struct raw_view *view,
			   void *scratch, const struct raw_codec *codec,
			   struct raw_error *err);

/*
 * Step through the optional sections, starting with `*cursor` 0. Readers skip
 * types that they do not know.
 */
bool raw_next_extra(struct raw_section *section, const struct raw_view *view,
		    size_t *cursor);

/* Write the `section->size` bytes of a section to `out`. */
enum raw_status raw_expand(void *out, const struct raw_section *section,
			   const struct raw_codec *codec,
			   struct raw_error *err);

/*
 * These change a lone profile in place, and return its new size. The first
 * needs room for the section and its overhead. The second needs a view of the
 * same bytes, and drops the optional sections that `keep` refuses.
 */
#define RAW_SECTION_OVERHEAD 28
size_t raw_append(void *profile, const struct raw_extra *extra);
size_t raw_filter(void *profile, const struct raw_view *view,
		  bool (*keep)(void *context,
			       const struct raw_section *section),
		  void *context);

/*
 * Read the entry at `*cursor` of an expanded names section and step past it.
 * False at the end, where a sound section has `*cursor` equal to `size`.
 */
bool raw_name_next(uint64_t *guid, const char **name, const void *names,
		   size_t size, size_t *cursor);

#endif
