/*
 * Reading the trees in LMDB's file, version 1, without trusting them.
 *
 * LMDB follows whatever a page says, so a damaged one ends in a signal. It also
 * needs each reader to write to the lock file. Snapshots therefore read through
 * these cursors, and a writer has them check each page before LMDB meets it.
 */
#ifndef STORE_DB_BTREE_H
#define STORE_DB_BTREE_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

#include <sys/param.h>

#define DB_LMDB_MAGIC 0xbeefc0deu

/* The pages that hold the two heads. */
#define DB_HEAD_PAGES 2

/* LMDB's MDB_db. */
struct db_tree {
	uint32_t page_size; /* set only in the free list */
	uint16_t flags, depth;
	uint64_t branch_pages, leaf_pages, overflow_pages;
	uint64_t entries;
	uint64_t root;
};

/* LMDB's meta page. Commits write the two heads in turn. */
struct db_head {
	uint64_t page;
	uint16_t unused, flags;
	uint32_t unused2;
	uint32_t magic, version;
	uint64_t address, map_size;
	struct db_tree free;   /* commit -> a count, and the pages it freed */
	struct db_tree tables; /* name -> struct db_tree */
	uint64_t last_page;
	uint64_t commit; /* grows by one */
};

/* Read both heads. They may be torn while another process commits. */
enum ctxprof_status db_heads_read(struct db_head heads[DB_HEAD_PAGES], int fd,
				  const char *path, struct ctxprof_error *err);

/* Whether heads that were read whole are fit to use. */
enum ctxprof_status db_heads_check(const struct db_head heads[DB_HEAD_PAGES],
				   const char *path, struct ctxprof_error *err);

/* The file as one commit left it. */
struct db_file {
	const char *path;
	struct db_head head;
	const uint8_t *map;
	uint64_t pages; /* in the file; the commit's last ones may be missing */
	uint64_t checked[256]; /* a direct-mapped set of pages found sound */
};

static inline uint64_t db_page_size(const struct db_file *file)
{
	return file->head.free.page_size;
}

static inline uint64_t db_tree_pages(const struct db_tree *tree)
{
	return tree->branch_pages + tree->leaf_pages + tree->overflow_pages;
}

static inline int db_compare_keys(struct bytes a, struct bytes b)
{
	const size_t common = MIN(a.size, b.size);

	return (common ? memcmp(a.data, b.data, common) : 0)
		       ?: COMPARE(a.size, b.size);
}

/* Past either end of a tree, `key.data` is NULL. */
struct db_entry {
	struct bytes key, value;
	uint64_t overflow, overflow_pages; /* where a large value is */
};

/* Our keys are short, so a tree this deep would not fit on any disk. */
#define DB_MAX_DEPTH 16

/* A zeroed cursor is that of an empty tree. */
struct db_cursor {
	struct db_file *file;
	const char *name;
	struct db_tree tree;
	uint16_t flags; /* that its leaves' nodes may have */

	unsigned levels; /* of the path; fewer than the tree's after damage */
	struct db_level {
		const uint8_t *page;
		uint32_t index, count;
	} path[DB_MAX_DEPTH];
	const uint8_t *surveyed; /* the last leaf of db_cursor_check_wide */
};

enum ctxprof_status db_cursor_of_free_list(struct db_cursor *cursor,
					   struct db_file *file,
					   struct ctxprof_error *err);
enum ctxprof_status db_cursor_of_tables(struct db_cursor *cursor,
					struct db_file *file,
					struct ctxprof_error *err);

/* CTXPROF_NOT_FOUND, with an empty cursor, if there is no such table. */
enum ctxprof_status db_cursor_of_table(struct db_cursor *cursor,
				       struct db_cursor *tables,
				       const char *name,
				       struct ctxprof_error *err);

/* Go to the first entry at or after `key`. */
enum ctxprof_status db_cursor_seek(struct db_cursor *cursor, struct bytes key,
				   struct db_entry *entry,
				   struct ctxprof_error *err);

/* After a failure, the next step goes past the damage. */
enum ctxprof_status db_cursor_step(struct db_cursor *cursor, bool forward,
				   struct db_entry *entry,
				   struct ctxprof_error *err);

/* Check the pages that LMDB reaches by a step either way from here. */
enum ctxprof_status db_cursor_check_near(const struct db_cursor *cursor,
					 struct ctxprof_error *err);

/* Check those that it may borrow from or merge with, after a removal here. */
enum ctxprof_status db_cursor_check_wide(struct db_cursor *cursor,
					 struct ctxprof_error *err);

#endif
