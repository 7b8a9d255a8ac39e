#include "runtime/blank.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/io.h"

/* Zeroing fewer than this takes about as long as a fork. */
#define FEWEST_NODES 4096

/* In an entry of /proc/self/pagemap. */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61)

/* Blocks that lie end to end. */
struct blank_run {
	struct blank_run *next;
	char *start;
	size_t size;
	char *blank; /* NULL once it has been moved to `start` */
};

struct rt_blank {
	struct blank_run *runs;
	struct raw_live_block *end;
	uint32_t node_count;  /* before `end` */
	uint64_t key_changes; /* the tree's, when the first run was made */
};

/* The tree that this process inherited, while its runs are mapped from blanks.
 */
static const struct rt_tree *in_place;

static void discard(struct rt_tree *tree)
{
	for (struct blank_run *run = tree->blank->runs; run; run = run->next)
		if (run->blank)
			rt_unmap(run->blank, run->size);
	*tree->blank = (struct rt_blank){ 0 };
	if (load_relaxed(&in_place) == tree)
		rt_blank_displace();
}

void rt_blank_displace(void)
{
	store_relaxed(&in_place, NULL);
}

static bool is_stale(const struct rt_tree *tree)
{
	if (tree->blank->key_changes != load_acquire(&tree->key_changes))
		return true;
	for (const struct blank_run *run = tree->blank->runs; run;
	     run = run->next)
		if (!run->blank && load_relaxed(&in_place) != tree)
			return true;
	return false;
}

/* Write a blank of the run to the file, and count its nodes. */
static bool write_blank(int fd, const struct blank_run *run,
			uint32_t *node_count)
{
	char *copy = rt_map(NULL, run->size);
	bool done;

	if (!copy)
		return false;
	for (size_t at = 0; at < run->size;) {
		struct raw_live_block *block = (void *)(run->start + at);

		*node_count += rt_block_copy_blank((void *)(copy + at), block);
		at += block->size;
	}
	done = !rt_write_all(fd, copy, run->size);
	rt_unmap(copy, run->size);
	return done;
}

static bool add_run(struct rt_blank *blank, const struct raw_live_block *last)
{
	struct blank_run run = { blank->runs, (char *)blank->end, 0,
				 MAP_FAILED };
	struct blank_run *kept = NULL;
	struct raw_live_block *end = blank->end;
	uint32_t node_count = blank->node_count;
	const int fd = memfd_create("ctxprof", MFD_CLOEXEC);

	if (fd < 0)
		return false;
	for (; end != last && (char *)end == run.start + run.size;
	     end = end->next_in_memory)
		run.size += end->size;
	if (write_blank(fd, &run, &node_count) &&
	    (kept = rt_allocate(sizeof(*kept))))
		run.blank = mmap(NULL, run.size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE, fd, 0);
	close(fd);
	if (run.blank == MAP_FAILED)
		return false;
	*kept = run;
	*blank = (struct rt_blank){ kept, end, node_count, blank->key_changes };
	return true;
}

void rt_blank_prepare(struct rt_tree *tree)
{
	if (tree->blank && is_stale(tree))
		discard(tree);
	if (tree->node_count < FEWEST_NODES || !rt_may(RT_FILES) ||
	    getauxval(AT_PAGESZ) != RAW_LIVE_GRAIN ||
	    (!tree->blank &&
	     !(tree->blank = rt_allocate(sizeof(*tree->blank)))))
		return;
	if (!tree->blank->runs)
		*tree->blank = (struct rt_blank){ .end = tree->first_block,
						  .key_changes = load_acquire(
							  &tree->key_changes) };
	while (tree->blank->end != tree->block &&
	       add_run(tree->blank, tree->block))
		;
}

/* The runs that a child can use. Another thread may have made them stale. */
static struct blank_run *usable_runs(const struct rt_tree *tree)
{
	return tree->blank && rt_may(RT_FILES) && !is_stale(tree)
		       ? tree->blank->runs
		       : NULL;
}

struct raw_live_block *rt_blank_end(const struct rt_tree *tree)
{
	return usable_runs(tree) ? tree->blank->end : tree->first_block;
}

bool rt_blank_is_in(const struct rt_tree *tree, const struct rt_chunk *chunk)
{
	for (const struct blank_run *run = usable_runs(tree); run;
	     run = run->next)
		if (is_within(run->start, chunk->start, chunk->size))
			return true;
	return false;
}

static bool put_in_place(struct blank_run *run)
{
	if (!run->blank)
		return !madvise(run->start, run->size, MADV_DONTNEED);
	if (mremap(run->blank, run->size, run->size,
		   MREMAP_MAYMOVE | MREMAP_FIXED, run->start) == MAP_FAILED)
		return false;
	run->blank = NULL;
	return true;
}

void rt_blank_restart(struct rt_tree *tree)
{
	struct blank_run *run = usable_runs(tree);
	bool is_done = run;

	for (; run; run = run->next)
		is_done &= put_in_place(run);
	in_place = is_done ? tree : NULL;
	if (is_done)
		rt_tree_restart(tree, tree->blank->end,
				tree->blank->node_count);
	else
		rt_tree_restart(tree, tree->first_block, 0);
}

/* The nodes that a dump needs. Both arrays go by number, and are sparse. */
struct blank_choice {
	const struct rt_node **nodes;
	uint64_t *is_chosen; /* a bit for each */
	size_t size;	     /* of them all */
};

static const struct rt_node *link_target(const struct rt_node *node)
{
	return node->edge.target == &node->edge
		       ? NULL
		       : rt_edge_node(node->edge.target);
}

static void choose_path(struct blank_choice *choice, const struct rt_node *node)
{
	for (; node; node = node->parent) {
		uint64_t *word = &choice->is_chosen[node->number / 64];
		const uint64_t bit = UINT64_C(1) << node->number % 64;

		if (*word & bit)
			return;
		*word |= bit;
		choice->nodes[node->number] = node;
		choice->size += rt_node_size(node);
	}
}

static bool has_counts(struct rt_node *node)
{
	const uint64_t *counters = rt_node_counters(node);

	for (uint32_t i = 0; i < node->live.counters; i++)
		if (counters[i])
			return true;
	return false;
}

static void choose_in(struct blank_choice *choice, struct raw_live_block *block)
{
	for (size_t at = 0; at < block->used;) {
		struct rt_node *node = rt_block_node(block, at);

		if (has_counts(node)) {
			choose_path(choice, node);
			choose_path(choice, link_target(node));
		}
		at += rt_node_size(node);
	}
}

static bool has_changed(const uint64_t *pages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (pages[i] & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED) &&
		    !(pages[i] & PAGE_IS_OF_FILE))
			return true;
	return false;
}

static bool choose_in_run(struct blank_choice *choice,
			  const struct blank_run *run, int pagemap,
			  const struct raw_memory *memory)
{
	const size_t count = run->size / RAW_LIVE_GRAIN,
		     size = count * sizeof(uint64_t);
	const off_t offset = (off_t)((uintptr_t)run->start / RAW_LIVE_GRAIN *
				     sizeof(uint64_t));
	uint64_t *pages = raw_allocate(memory, size, 1);

	if (!pages || pread(pagemap, pages, size, offset) != (ssize_t)size)
		return false;
	/* A run that filled up since the fork is not on its blank. */
	if (run->blank)
		for (size_t page = 0; page < count; page++)
			pages[page] = PAGE_IS_PRESENT;
	for (size_t page = 0; has_changed(pages + page, count - page);) {
		struct raw_live_block *block =
			(void *)(run->start + page * RAW_LIVE_GRAIN);
		const size_t length = block->size / RAW_LIVE_GRAIN;

		if (has_changed(pages + page, length))
			choose_in(choice, block);
		page += length;
	}
	return true;
}

static bool choose(struct blank_choice *choice, const struct rt_tree *tree,
		   const struct raw_memory *memory)
{
	const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	const struct blank_run *run = tree->blank->runs;

	if (pagemap < 0)
		return false;
	while (run && choose_in_run(choice, run, pagemap, memory))
		run = run->next;
	close(pagemap);
	for (struct raw_live_block *block = tree->blank->end; block;
	     block = block->next_in_memory)
		choose_in(choice, block);
	return !run;
}

/* Scan copies of the chosen nodes, numbered as if there were no others. */
static bool scan_choice(const struct blank_choice *choice, uint32_t node_count,
			struct raw_live_scan *scan)
{
	const struct raw_memory *memory = scan->sum->memory;
	struct raw_live_block *block =
		raw_allocate(memory, sizeof(*block) + choice->size, 1);
	uint32_t *numbers = raw_allocate(memory, node_count, sizeof(*numbers));
	struct raw_error error;
	uint32_t count = 0;

	if (!block || !numbers)
		return false;
	for (size_t word = 0; word * 64 < node_count; word++) {
		for (uint64_t bits = choice->is_chosen[word]; bits;
		     bits &= bits - 1) {
			const struct rt_node *node =
				choice->nodes[word * 64 +
					      (size_t)__builtin_ctzll(bits)];
			struct rt_node *copy =
				memcpy(rt_block_node(block, block->used), node,
				       rt_node_size(node));

			if (node->parent)
				copy->live.parent = numbers[node->live.parent];
			if (link_target(node))
				copy->live.target = numbers[node->live.target];
			numbers[node->number] = count++;
			block->used += rt_node_size(node);
		}
	}
	scan->count = 0;
	return !raw_live_scan(scan, block, block->used, &error);
}

bool rt_blank_sum(const struct rt_tree *tree, struct raw_live_scan *scan)
{
	const struct raw_memory *memory = scan->sum->memory;
	struct blank_choice choice = { 0 };

	if (load_relaxed(&in_place) != tree || !rt_may(RT_FILES))
		return rt_tree_sum(tree, scan);
	choice.nodes = (const struct rt_node **)raw_allocate(
		memory, tree->node_count, sizeof(*choice.nodes));
	choice.is_chosen = raw_allocate(memory, tree->node_count / 64 + 1,
					sizeof(*choice.is_chosen));
	if (!choice.nodes || !choice.is_chosen ||
	    !choose(&choice, tree, memory))
		return rt_tree_sum(tree, scan);
	return scan_choice(&choice, tree->node_count, scan);
}
