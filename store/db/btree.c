#include "store/db/btree.h"

#include "base/assert.h"

#include <assert.h>
#include <inttypes.h>
#include <lmdb.h>
#include <unistd.h>

enum {
	FILE_VERSION = 1,
	SMALLEST_PAGE = 512,
	LARGEST_PAGE = 32 << 10,
	LONGEST_KEY = 511,

	PAGE_BRANCH = 1,
	PAGE_LEAF = 2,
	PAGE_OVERFLOW = 4,
	PAGE_HEAD = 8,

	NODE_OVERFLOWS = 1, /* it holds the number of its value's first page */
	NODE_IS_TABLE = 2,

	/* A run of removals can merge a page with this many on each side. */
	WIDE_REACH = 2,
};

/* Offsets of nodes follow it up to `lower`, and nodes fill `upper` onwards. */
struct page_header {
	uint64_t number;
	uint16_t unused, flags;
	union {
		struct {
			uint16_t lower, upper;
		};
		uint32_t overflow_pages;
	};
};

/* The key follows, and in a leaf the value. */
struct node_header {
	uint32_t size; /* in a branch, this and `flags` number the child */
	uint16_t flags, key_size;
};

static_assert(sizeof(struct page_header) == 16, "LMDB's format");
static_assert(sizeof(struct db_head) == 152, "LMDB's format");

static bool is_page_size(uint32_t size)
{
	return size >= SMALLEST_PAGE && size <= LARGEST_PAGE && powerof2(size);
}

enum ctxprof_status db_heads_read(struct db_head heads[DB_HEAD_PAGES], int fd,
				  const char *path, struct ctxprof_error *err)
{
	for (int i = 0; i < DB_HEAD_PAGES; i++) {
		const off_t offset = i ? heads->free.page_size : 0;
		const ssize_t got =
			pread(fd, &heads[i], sizeof(*heads), offset);

		if (got < 0)
			return fail_errno(err, "cannot read %s/data.mdb", path);
		if (got < (ssize_t)sizeof(*heads))
			return fail(err, CTXPROF_DAMAGED,
				    "%s is damaged: data.mdb is cut short",
				    path);
		if (heads[i].magic != DB_LMDB_MAGIC ||
		    heads[i].version != FILE_VERSION ||
		    heads[i].flags != PAGE_HEAD ||
		    !is_page_size(heads[i].free.page_size))
			return fail(
				err, CTXPROF_DAMAGED,
				"%s is damaged, or is not a ctxprof store: "
				"page %d of data.mdb is no header of LMDB's",
				path, i);
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_heads_check(const struct db_head heads[DB_HEAD_PAGES],
				   const char *path, struct ctxprof_error *err)
{
	const uint64_t even = heads[0].commit, odd = heads[1].commit;

	if (even % 2 || even > INT64_MAX / 2 ||
	    (odd != even + 1 && odd + 1 != even) || odd == UINT64_MAX ||
	    heads[0].free.page_size != heads[1].free.page_size ||
	    heads[odd > even].last_page > INT64_MAX / LARGEST_PAGE)
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged: the headers of data.mdb disagree",
			    path);
	return CTXPROF_OK;
}

static enum ctxprof_status bad_page(const struct db_cursor *cursor,
				    uint64_t number, const char *how,
				    struct ctxprof_error *err)
{
	return fail(err, CTXPROF_DAMAGED,
		    "%s is damaged: page %" PRIu64 " of table %s %s",
		    cursor->file->path, number, cursor->name, how);
}

static bool has_pages(const struct db_file *file, uint64_t first,
		      uint64_t count)
{
	const uint64_t end = MIN(file->pages, file->head.last_page + 1);

	return first >= DB_HEAD_PAGES && first < end && count <= end - first;
}

static const uint8_t *page_at(const struct db_file *file, uint64_t number)
{
	return file->map + number * db_page_size(file);
}

static const struct page_header *header_of(const uint8_t *page)
{
	return (const void *)page;
}

static uint32_t count_nodes(const uint8_t *page)
{
	return (uint32_t)(header_of(page)->lower - sizeof(struct page_header)) /
	       sizeof(uint16_t);
}

static size_t node_offset(const uint8_t *page, uint32_t index)
{
	return ((const uint16_t *)(header_of(page) + 1))[index];
}

static struct bytes read_node(const uint8_t *page, uint32_t index,
			      struct node_header *node)
{
	const uint8_t *start = page + node_offset(page, index);

	memcpy(node, start, sizeof(*node));
	return (struct bytes){ start + sizeof(*node), node->key_size };
}

static uint64_t overflow_of(struct bytes key)
{
	uint64_t number;

	memcpy(&number, key.data + key.size, sizeof(number));
	return number;
}

static uint64_t pages_for_value(const struct db_file *file, uint32_t size)
{
	return howmany(sizeof(struct page_header) + size, db_page_size(file));
}

/* The bytes that a node takes in its page, or 0 if it reaches outside. */
static size_t measure_node(const struct db_cursor *cursor, const uint8_t *page,
			   uint32_t index)
{
	const size_t offset = node_offset(page, index);
	const size_t end = db_page_size(cursor->file);
	const bool leaf = header_of(page)->flags == PAGE_LEAF;
	struct node_header node;
	struct bytes key;
	size_t size;

	if (offset % 2 || offset < header_of(page)->upper ||
	    offset + sizeof(node) > end)
		return 0;
	key = read_node(page, index, &node);
	size = sizeof(node) + key.size;
	if (leaf)
		size += node.flags & NODE_OVERFLOWS ? sizeof(uint64_t)
						    : node.size;
	if (key.size > LONGEST_KEY || offset + size > end ||
	    (leaf && node.flags & ~cursor->flags))
		return 0;
	if (leaf && node.flags & NODE_OVERFLOWS &&
	    !has_pages(cursor->file, overflow_of(key),
		       pages_for_value(cursor->file, node.size)))
		return 0;
	return size + size % 2;
}

/* LMDB leaves no gaps between nodes, so their sizes must add up. */
static bool has_sound_nodes(const struct db_cursor *cursor, const uint8_t *page)
{
	const struct page_header *header = header_of(page);
	const size_t fewest = header->flags == PAGE_LEAF ? 1 : 2;
	size_t end = header->upper;

	if (header->lower % 2 || header->lower > header->upper ||
	    header->lower < sizeof(*header) + fewest * sizeof(uint16_t) ||
	    header->upper > db_page_size(cursor->file))
		return false;
	for (uint32_t i = 0, count = count_nodes(page); i < count; i++) {
		const size_t size = measure_node(cursor, page, i);

		if (!size)
			return false;
		end += size;
	}
	return end == db_page_size(cursor->file);
}

/* Checks the page that comes next on the path, and adds it. */
static enum ctxprof_status enter(struct db_cursor *cursor,
				 struct ctxprof_error *err)
{
	struct db_file *file = cursor->file;
	const bool leaf = cursor->levels + 1 == cursor->tree.depth;
	uint64_t number = cursor->tree.root, tag, *checked;
	const uint8_t *page;

	if (cursor->levels) {
		const struct db_level *above =
			&cursor->path[cursor->levels - 1];
		struct node_header node;

		read_node(above->page, above->index, &node);
		number = (uint64_t)node.flags << 32 | node.size;
	}
	if (!has_pages(file, number, 1))
		return bad_page(cursor, number, "is outside the file", err);
	page = page_at(file, number);
	tag = number << 2 | cursor->flags;
	checked = &file->checked[number % ARRAY_LENGTH(file->checked)];
	if (header_of(page)->number != number ||
	    header_of(page)->flags != (leaf ? PAGE_LEAF : PAGE_BRANCH) ||
	    (*checked != tag && !has_sound_nodes(cursor, page)))
		return bad_page(cursor, number, "is malformed", err);
	*checked = tag;
	cursor->path[cursor->levels++] =
		(struct db_level){ page, 0, count_nodes(page) };
	return CTXPROF_OK;
}

static int compare_node(const uint8_t *page, uint32_t index, struct bytes key)
{
	struct node_header node;

	return db_compare_keys(read_node(page, index, &node), key);
}

/* The first node not below `key`, or in a branch the last not above it. */
static uint32_t search(const struct db_level *level, struct bytes key)
{
	const uint32_t branch = header_of(level->page)->flags == PAGE_BRANCH;
	uint32_t low = branch, high = level->count; /* its first has no key */

	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (compare_node(level->page, middle, key) < (int)branch)
			low = middle + 1;
		else
			high = middle;
	}
	return low - branch;
}

/* Completes the path along the first or the last node of each page. */
static enum ctxprof_status descend(struct db_cursor *cursor, bool first,
				   struct ctxprof_error *err)
{
	while (cursor->levels < cursor->tree.depth) {
		struct db_level *level = &cursor->path[cursor->levels];

		TRY(enter(cursor, err));
		level->index = first ? 0 : level->count - 1;
	}
	return CTXPROF_OK;
}

static struct db_level *leaf_of(struct db_cursor *cursor)
{
	ASSERT(cursor->levels && cursor->levels == cursor->tree.depth);
	return &cursor->path[cursor->levels - 1];
}

static enum ctxprof_status read_entry(struct db_cursor *cursor,
				      struct db_entry *entry,
				      struct ctxprof_error *err)
{
	const struct db_level *leaf = leaf_of(cursor);
	struct node_header node;
	const struct bytes key = read_node(leaf->page, leaf->index, &node);
	const struct page_header *header;
	uint64_t number;

	*entry = (struct db_entry){
		.key = key, .value = { key.data + key.size, node.size }
	};
	if (!(node.flags & NODE_OVERFLOWS))
		return CTXPROF_OK;
	number = overflow_of(key);
	header = header_of(page_at(cursor->file, number));
	if (header->number != number || header->flags != PAGE_OVERFLOW ||
	    header->overflow_pages < pages_for_value(cursor->file, node.size) ||
	    !has_pages(cursor->file, number, header->overflow_pages))
		return bad_page(cursor, number, "is malformed", err);
	entry->value.data = (const uint8_t *)(header + 1);
	entry->overflow = number;
	entry->overflow_pages = header->overflow_pages;
	return CTXPROF_OK;
}

enum ctxprof_status db_cursor_step(struct db_cursor *cursor, bool forward,
				   struct db_entry *entry,
				   struct ctxprof_error *err)
{
	*entry = (struct db_entry){ 0 };
	for (unsigned levels = cursor->levels; levels; levels--) {
		struct db_level *level = &cursor->path[levels - 1];

		if (forward ? level->index + 1 >= level->count : !level->index)
			continue;
		level->index = forward ? level->index + 1 : level->index - 1;
		cursor->levels = levels;
		TRY(descend(cursor, forward, err));
		return read_entry(cursor, entry, err);
	}
	return CTXPROF_OK;
}

static bool is_at(const struct db_cursor *cursor, struct bytes key)
{
	const struct db_level *leaf = &cursor->path[cursor->tree.depth - 1];

	return cursor->levels == cursor->tree.depth &&
	       leaf->index < leaf->count &&
	       !compare_node(leaf->page, leaf->index, key);
}

static bool is_in_leaf(const struct db_cursor *cursor, struct bytes key)
{
	const struct db_level *leaf = &cursor->path[cursor->tree.depth - 1];

	return cursor->levels == cursor->tree.depth &&
	       compare_node(leaf->page, 0, key) <= 0 &&
	       compare_node(leaf->page, leaf->count - 1, key) >= 0;
}

enum ctxprof_status db_cursor_seek(struct db_cursor *cursor, struct bytes key,
				   struct db_entry *entry,
				   struct ctxprof_error *err)
{
	struct db_level *level;

	*entry = (struct db_entry){ 0 };
	if (!cursor->tree.depth)
		return CTXPROF_OK;
	if (is_at(cursor, key))
		return read_entry(cursor, entry, err);
	if (!is_in_leaf(cursor, key))
		cursor->levels = 0;
	while (cursor->levels < cursor->tree.depth) {
		level = &cursor->path[cursor->levels];
		TRY(enter(cursor, err));
		if (cursor->levels < cursor->tree.depth)
			level->index = search(level, key);
	}
	level = leaf_of(cursor);
	level->index = search(level, key);
	return level->index < level->count
		       ? read_entry(cursor, entry, err)
		       : db_cursor_step(cursor, true, entry, err);
}

/* Checks the path down one edge of the subtree at `index` in `level`. */
static enum ctxprof_status check_edge(const struct db_cursor *cursor,
				      unsigned level, uint32_t index,
				      bool first, struct ctxprof_error *err)
{
	struct db_cursor scout;

	if (index >= cursor->path[level].count)
		return CTXPROF_OK;
	scout = *cursor;
	scout.levels = level + 1;
	scout.path[level].index = index;
	return descend(&scout, first, err);
}

enum ctxprof_status db_cursor_check_near(const struct db_cursor *cursor,
					 struct ctxprof_error *err)
{
	bool before = true, after = true; /* it is at that edge of a subtree */

	for (unsigned level = cursor->levels; level-- > 1;) {
		const struct db_level *below = &cursor->path[level];
		const uint32_t index = cursor->path[level - 1].index;

		before &= !below->index;
		after &= below->index + 1 >= below->count;
		if (before)
			TRY(check_edge(cursor, level - 1, index - 1, false,
				       err));
		if (after)
			TRY(check_edge(cursor, level - 1, index + 1, true,
				       err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_cursor_check_wide(struct db_cursor *cursor,
					 struct ctxprof_error *err)
{
	if (!cursor->levels || cursor->surveyed == leaf_of(cursor)->page)
		return CTXPROF_OK;
	for (unsigned level = 0; level + 1 < cursor->levels; level++) {
		const uint32_t middle = cursor->path[level].index;

		for (uint32_t index = middle - MIN(middle, WIDE_REACH);
		     index <= middle + WIDE_REACH; index++) {
			TRY(check_edge(cursor, level, index, true, err));
			TRY(check_edge(cursor, level, index, false, err));
		}
	}
	cursor->surveyed = leaf_of(cursor)->page;
	return CTXPROF_OK;
}

/* Of the flags, LMDB heeds those that choose an order or allow duplicates. */
static enum ctxprof_status check_tree(const struct db_cursor *cursor,
				      unsigned flags, struct ctxprof_error *err)
{
	const unsigned heeded = MDB_REVERSEKEY | MDB_DUPSORT | MDB_INTEGERKEY |
				MDB_DUPFIXED | MDB_INTEGERDUP | MDB_REVERSEDUP |
				MDB_FIXEDMAP;
	const struct db_tree *tree = &cursor->tree;
	const bool empty = tree->root == UINT64_MAX;

	if ((tree->flags & heeded) != flags || tree->depth > DB_MAX_DEPTH ||
	    empty != (tree->depth == 0) || empty != (tree->entries == 0))
		return fail(
			err, CTXPROF_DAMAGED,
			"%s is damaged: the header of table %s is malformed",
			cursor->file->path, cursor->name);
	return CTXPROF_OK;
}

enum ctxprof_status db_cursor_of_free_list(struct db_cursor *cursor,
					   struct db_file *file,
					   struct ctxprof_error *err)
{
	*cursor = (struct db_cursor){ .file = file,
				      .name = "(free pages)",
				      .tree = file->head.free,
				      .flags = NODE_OVERFLOWS };
	return check_tree(cursor, MDB_INTEGERKEY, err);
}

enum ctxprof_status db_cursor_of_tables(struct db_cursor *cursor,
					struct db_file *file,
					struct ctxprof_error *err)
{
	*cursor = (struct db_cursor){ .file = file,
				      .name = "(tables)",
				      .tree = file->head.tables,
				      .flags = NODE_IS_TABLE };
	return check_tree(cursor, 0, err);
}

enum ctxprof_status db_cursor_of_table(struct db_cursor *cursor,
				       struct db_cursor *tables,
				       const char *name,
				       struct ctxprof_error *err)
{
	const struct bytes key = { (const uint8_t *)name, strlen(name) };
	struct db_entry entry;

	*cursor = (struct db_cursor){ .file = tables->file,
				      .name = name,
				      .flags = NODE_OVERFLOWS };
	TRY(db_cursor_seek(tables, key, &entry, err));
	if (!entry.key.data || db_compare_keys(entry.key, key) ||
	    entry.value.size != sizeof(cursor->tree))
		return fail(err, CTXPROF_NOT_FOUND, "it has no table '%s'",
			    name);
	memcpy(&cursor->tree, entry.value.data, sizeof(cursor->tree));
	return check_tree(cursor, 0, err);
}
