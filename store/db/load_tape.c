/*
 * Loading all of a view onto a tape.
 *
 * A tape takes its nodes depth first, but a dictionary has them in the order of
 * their arrival, and following its chains would read it at random. So one sweep
 * finds the size of each subtree, from which a second knows each node's place
 * in a preorder. A node that comes before its turn waits in a bucket of
 * neighbouring places. That takes four bytes of memory for each node.
 */
#include "base/key_map.h"
#include "base/quota.h"
#include "store/db/load.h"
#include "store/db/sweep.h"
#include "store/model/tape_record.h"

#include <stdlib.h>

enum {
	BUCKET_PLACES = 1 << 15,
	BUCKET_BLOCK = 16 << 10, /* bytes */
	GROUP = 64,		 /* nodes whose cache misses overlap */
	NODES_A_RECORD = 512,	 /* roughly */
};

/* The places of a node and of what follows its subtree. */
struct subtree {
	uint32_t place, end;
};

/* Each node is its subtree, and then a record. */
struct bucket {
	struct buffer latest;
	keyed_array blocks; /* the earlier ones in the spill: offset, size */
};

struct tape_loader {
	struct db_loader load;
	struct tape *tape;
	struct db_resident resident;
	struct key_map targets; /* the GUIDs that tallies name */

	/* The rest is about the part being read. */
	struct db_sweep sweep;

	/* By node: its subtree's size; once it has a place, its next child's.
	 */
	uint32_t *next;

	uint32_t turn;	      /* the place that the tape is to have next */
	ARRAY(uint32_t) ends; /* of the subtrees around that */
	struct bucket *buckets;
	struct spill spill;
};

/* What another module called becomes a root: see profile_keep_module(). */
static bool put_on_tape(struct tape_loader *loader, struct node *node,
			const uint64_t *cells, uint32_t width,
			struct subtree subtree)
{
	struct tape *tape = loader->tape;
	uint32_t depth = (uint32_t)loader->ends.count, place = NO_INDEX;

	while (depth && loader->ends.items[depth - 1] <= subtree.place)
		depth--;
	node->parent = tape_held(tape, depth - 1);
	if (node->parent == NO_INDEX && node_is_context(node) &&
	    node->kind != NODE_FLAT) {
		node->kind = NODE_ROOT;
		node->site = 0;
	}
	if (node_is_context(node) ? node->target != NO_INDEX
				  : node->parent != NO_INDEX) {
		place = profile_append(&tape->profile, node, cells, width);
		if (place == NO_INDEX)
			return false;
	}
	loader->ends.count = depth;
	return array_push(&loader->ends, subtree.end) &&
	       tape_hold(tape, depth, place);
}

static bool put_in_bucket(struct tape_loader *loader, const struct node *node,
			  const uint64_t *cells, uint32_t width,
			  struct subtree subtree)
{
	struct bucket *bucket = &loader->buckets[subtree.place / BUCKET_PLACES];
	const struct buffer *latest = &bucket->latest;

	buffer_put(&bucket->latest, &subtree, sizeof(subtree));
	if (!tape_record_put(&bucket->latest, node, 0, cells, width))
		return false;
	if (latest->size < BUCKET_BLOCK - BUCKET_BLOCK / 16)
		return true;
	if (!array_push(
		    &bucket->blocks,
		    (struct keyed){ spill_size(&loader->spill), latest->size }))
		return false;
	buffer_put(&loader->spill.tail, latest->data, latest->size);
	buffer_clear(&bucket->latest);
	return spill_settle(&loader->spill);
}

static enum ctxprof_status explain_failure(const struct tape_loader *loader)
{
	TRY(spill_check(&loader->spill, loader->load.err));
	return tape_finish(loader->tape, false, loader->load.err);
}

/*
 * Reads the nodes from `first` on, and starts to fetch what they lead to. Those
 * without a parent get the last of `next` for one.
 */
static enum ctxprof_status get_nodes(struct tape_loader *loader, uint32_t first,
				     uint32_t count, struct node *nodes)
{
	struct db_loader *load = &loader->load;
	const uint32_t *lengths = load->part->header.lengths;

	if (first % NODES_A_RECORD == 0)
		db_resident_trim(&loader->resident);
	for (uint32_t i = 0; i < count; i++)
		TRY(db_loader_get(load, NODES, first + i, &nodes[i]));
	for (uint32_t i = 0; i < count; i++) {
		if (nodes[i].parent >= first + i)
			nodes[i].parent = lengths[DB_ARRAY_NODES];
		__builtin_prefetch(&loader->next[nodes[i].parent]);
		if (nodes[i].target < lengths[DB_ARRAY_FUNCTIONS])
			__builtin_prefetch(&load->callees[nodes[i].target]);
	}
	return CTXPROF_OK;
}

/* Turns a function's number into its place, or NO_INDEX in another module. */
static enum ctxprof_status place_function(struct tape_loader *loader,
					  uint64_t *target)
{
	struct db_loader *load = &loader->load;
	struct db_function record;

	if (!load->callees[*target].place) {
		if (*target % 16 == 0)
			db_resident_trim(&loader->resident);
		TRY(db_loader_get(load, FUNCTIONS, (uint32_t)*target, &record));
		if (load->view->module && record.shape != load->view->module) {
			*target = NO_INDEX;
			return CTXPROF_OK;
		}
	}
	return db_loader_place_function(load, target);
}

static enum ctxprof_status load_node(struct tape_loader *loader,
				     uint32_t number, struct node node)
{
	struct db_loader *load = &loader->load;
	struct subtree subtree;
	uint32_t width;
	const uint64_t *cells;
	bool in_turn;

	subtree.place = loader->next[node.parent];
	subtree.end = loader->next[node.parent] += loader->next[number];
	loader->next[number] = subtree.place + 1;
	in_turn = subtree.place == loader->turn;
	loader->turn += in_turn;

	TRY(db_loader_width(load, &node, &width));
	if (!array_reserve(&load->counts, width))
		return fail_nomem(load->err);
	TRY(db_sweep_read(&loader->sweep, node.cell, width, load->counts.items,
			  &cells, load->err));
	if (!cells)
		return CTXPROF_OK;
	if (node_is_context(&node))
		TRY(place_function(loader, &node.target));
	else if (load->flags & DB_LOAD_NAMES && node_is_edge(&node) &&
		 !key_map_put(&loader->targets, node.target, 0))
		return fail_nomem(load->err);
	return (in_turn ? put_on_tape(loader, &node, cells, width, subtree)
			: put_in_bucket(loader, &node, cells, width, subtree))
		       ? CTXPROF_OK
		       : explain_failure(loader);
}

/* `offsets` has room for each place of the bucket. */
static enum ctxprof_status empty_bucket(struct tape_loader *loader,
					struct bucket *bucket, size_t *offsets)
{
	struct db_loader *load = &loader->load;
	struct buffer *all = &bucket->latest;
	const struct tape_record *record;
	struct subtree subtree;

	array_each(block, &bucket->blocks) {
		uint8_t *to = buffer_extend(all, block->value);

		if (to)
			TRY(spill_read(&loader->spill, block->key, to,
				       block->value, load->err));
	}
	if (!buffer_extend(all, TAPE_RECORD_SLACK))
		return fail_nomem(load->err);
	memset(offsets, 0, BUCKET_PLACES * sizeof(*offsets));
	for (size_t at = 0; at + TAPE_RECORD_SLACK < all->size;
	     at += tape_record_size(record)) {
		memcpy(&subtree, all->data + at, sizeof(subtree));
		at += sizeof(subtree);
		offsets[subtree.place % BUCKET_PLACES] = at;
		record = (const struct tape_record *)(all->data + at);
	}
	for (size_t i = 0; i < BUCKET_PLACES; i++) {
		struct node node;

		if (!offsets[i])
			continue;
		record = (const struct tape_record *)(all->data + offsets[i]);
		memcpy(&subtree, all->data + offsets[i] - sizeof(subtree),
		       sizeof(subtree));
		node = (struct node){ .target = record->target,
				      .site = record->site,
				      .kind = record->kind };
		tape_record_cells(record, load->counts.items);
		if (!put_on_tape(loader, &node, load->counts.items,
				 record->width, subtree))
			return explain_failure(loader);
	}
	buffer_release(all);
	return CTXPROF_OK;
}

static enum ctxprof_status sweep_nodes(struct tape_loader *loader,
				       uint32_t count)
{
	struct node nodes[GROUP];

	/* In advance, so that a request over its quota starts again at once. */
	if (!quota_charge((uint64_t)count * 2 * sizeof(struct tape_record)))
		return fail_nomem(loader->load.err);
	for (uint32_t end = count, first; end; end = first) {
		first = (end - 1) / GROUP * GROUP;
		TRY(get_nodes(loader, first, end - first, nodes));
		for (uint32_t i = end; i-- > first;)
			loader->next[nodes[i - first].parent] +=
				++loader->next[i];
	}
	loader->next[count] = 0;
	for (uint32_t first = 0, end; first < count; first = end) {
		end = first + MIN(count - first, GROUP);
		TRY(get_nodes(loader, first, end - first, nodes));
		for (uint32_t i = first; i < end; i++)
			TRY(load_node(loader, i, nodes[i - first]));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_part(struct tape_loader *loader)
{
	struct db_loader *load = &loader->load;
	const uint32_t *lengths = load->part->header.lengths;
	const uint32_t count = lengths[DB_ARRAY_NODES];
	const size_t buckets = count / BUCKET_PLACES + 1;
	size_t *offsets = malloc(BUCKET_PLACES * sizeof(*offsets));
	enum ctxprof_status status;

	load->all_new = !load->profile->functions.count;
	load->callees = calloc((size_t)lengths[DB_ARRAY_FUNCTIONS] + 1,
			       sizeof(*load->callees));
	loader->sweep = (struct db_sweep){ .part = load->part,
					   .resident = &loader->resident };
	loader->next = calloc((size_t)count + 1, sizeof(*loader->next));
	loader->buckets = calloc(buckets, sizeof(*loader->buckets));
	loader->ends.count = loader->turn = 0;
	status = offsets && load->callees && loader->next && loader->buckets
			 ? sweep_nodes(loader, count)
			 : fail_nomem(load->err);
	load->profile->stats.saturated |= loader->sweep.sum.saturated;
	db_vector_release(&loader->sweep.sum);
	free(loader->next);
	free(load->callees);
	for (size_t i = 0; loader->buckets && i < buckets; i++) {
		struct bucket *bucket = &loader->buckets[i];

		if (!status && bucket->latest.data)
			status = empty_bucket(loader, bucket, offsets);
		buffer_release(&bucket->latest);
		free(bucket->blocks.items);
	}
	free(loader->buckets);
	free(offsets);
	spill_release(&loader->spill);
	return status;
}

static bool fits_a_batch(const struct db_view *view)
{
	uint64_t nodes = 0, cells = 0;

	array_each(part, &view->parts) {
		nodes += part->header.lengths[DB_ARRAY_NODES];
		cells += part->header.cells;
	}
	return nodes < TAPE_BATCH_NODES && cells < 16 * TAPE_BATCH_NODES;
}

enum ctxprof_status db_view_load_tape(struct db_view *view, unsigned flags,
				      struct tape *tape,
				      struct ctxprof_error *err)
{
	struct profile *profile = &tape->profile;
	struct tape_loader loader = {
		.load = { .view = view,
			  .profile = profile,
			  .flags = flags,
			  .err = err },
		.tape = tape,
		.resident.records = &view->snapshot->records,
	};
	enum ctxprof_status status = CTXPROF_OK;

	/* An ordinary profile is hardly larger than its functions. */
	tape->in_memory |= !(view->common.kind & KIND_CONTEXTUAL);
	if (tape->in_memory || fits_a_batch(view))
		return db_view_load_all(view, flags, profile, err);
	profile->series = view->common;
	profile->stats = view->stats;
	for (size_t i = 0; !status && i < view->parts.count; i++) {
		loader.load.part = &view->parts.items[i];
		status = load_part(&loader);
	}
	db_resident_end(&loader.resident);
	free(loader.load.counts.items);
	free(loader.ends.items);
	status = status ?: tape_finish(tape, true, err);
	status = status
			 ?: db_view_annotate(view, flags, profile,
					     &loader.targets.entries, err);
	key_map_release(&loader.targets);
	return status;
}
