#include "store/db/renumber.h"

#include "store/db/portions.h"

#include <stdlib.h>

struct renumbering {
	struct db_records *records;
	const struct db_dictionary_users *users;
	struct db_dictionary *old, *new;
	struct db_vector used; /* the sum of the totals */

	/* What stays. Its nodes still have their old cells. */
	struct profile kept;

	/* By old number: the position in `kept`. */
	uint32_t *functions, *nodes;

	uint32_t *cells; /* by old cell: the new one, plus one */
	db_sums sums;
	keyed_array portions;
};

static bool is_used(const struct renumbering *job, uint32_t cell)
{
	return db_vector_has(&job->used, cell);
}

static bool is_half_unused(const struct renumbering *job)
{
	size_t unused = 0;

	array_each(node, &job->old->outline.nodes)
		unused += !is_used(job, node->cell);
	return unused && 2 * unused >= job->old->outline.nodes.count;
}

/* The entries for the targets of edges come back with those edges. */
static bool keep_functions(struct renumbering *job, db_function_visitor *drop,
			   void *context)
{
	const struct db_dictionary *old = job->old;

	for (size_t i = 0; i < old->functions.count; i++) {
		const struct db_function *record = &old->functions.items[i];

		job->functions[i] = NO_INDEX;
		if (record->counters && is_used(job, record->cell)) {
			job->functions[i] = (uint32_t)job->kept.functions.count;
			if (!array_push(&job->kept.functions,
					old->outline.functions.items[i]))
				return false;
		} else if (!drop(context, old->header.kind, record)) {
			return false;
		}
	}
	return true;
}

/* A sum that has a node also has its parent and its function. */
static bool keep_nodes(struct renumbering *job)
{
	const struct profile *old = &job->old->outline;

	for (size_t i = 0; i < old->nodes.count; i++) {
		struct node node = old->nodes.items[i];

		if (!is_used(job, node.cell))
			continue;
		if (node.parent != NO_INDEX)
			node.parent = job->nodes[node.parent];
		if (node_is_context(&node))
			node.target = job->functions[node.target];
		job->nodes[i] = (uint32_t)job->kept.nodes.count;
		if (!array_push(&job->kept.nodes, node))
			return false;
	}
	return true;
}

static void map_cells(struct renumbering *job, uint32_t from, uint32_t to,
		      uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		job->cells[from + i] = to + i + 1;
}

/* `kept` has no repeats, so an empty dictionary numbers it by position. */
static bool fill_dictionary(struct renumbering *job)
{
	const struct profile *kept = &job->kept;
	uint32_t *numbers = calloc(kept->functions.count + 1, sizeof(*numbers));
	const bool filled =
		numbers &&
		db_dictionary_intern(job->new, kept, numbers, job->nodes);

	free(numbers);
	if (!filled)
		return false;
	for (size_t i = 0; i < job->old->functions.count; i++) {
		const struct db_function *from = &job->old->functions.items[i];
		struct db_function *to;

		if (job->functions[i] == NO_INDEX)
			continue;
		to = &job->new->functions.items[job->functions[i]];
		to->hash = from->hash;
		to->hashed = from->hashed;
		map_cells(job, from->cell, to->cell, from->counters);
	}
	for (size_t i = 0; i < kept->nodes.count; i++) {
		const struct node *from = &kept->nodes.items[i];
		const uint32_t to = job->new->outline.nodes.items[i].cell;
		const uint32_t weight = db_node_has_weight(from);

		map_cells(job, from->cell - weight, to - weight,
			  weight + node_width(kept, from));
	}
	return true;
}

static enum ctxprof_status move_chunk(const struct renumbering *job,
				      const struct db_chunk *chunk,
				      uint32_t first, struct db_vector *to,
				      struct ctxprof_error *err)
{
	for (uint32_t i = 0; chunk && i < DB_CHUNK_CELLS; i++) {
		const uint64_t bit = UINT64_C(1) << i % 64;
		const uint32_t cell = first + i;

		if (!(chunk->stored[i / 64] & bit))
			continue;
		if (cell >= job->old->header.cells || !job->cells[cell])
			return db_fail_damaged(err, job->records,
					       &job->old->key,
					       "has no place for a count");
		if (!db_vector_count(to, job->cells[cell] - 1, chunk->cells[i]))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

/* Its revision stays, since it still says the same. */
static enum ctxprof_status move_sum(const struct renumbering *job,
				    uint32_t series, struct db_sum *sum,
				    struct ctxprof_error *err)
{
	const struct db_counts counts = db_own_counts(series, sum);
	struct db_vector from = { 0 }, to = { 0 };
	enum ctxprof_status status = db_counts_read(
		job->records, counts, DB_ALL_CHUNKS, 1, &from, err);

	sum->bytes = 0;
	for (uint32_t i = 0; !status && i < from.chunks.count; i++)
		status = move_chunk(job, from.chunks.items[i],
				    i * DB_CHUNK_CELLS, &to, err);
	status = status ?: db_counts_remove(job->records, counts.id, err);
	if (!status && sum->form)
		status = db_counts_add(job->records, series, sum, &to, err);
	db_vector_release(&from);
	db_vector_release(&to);
	return status ?: db_sum_put(job->records, series, sum, err);
}

static enum ctxprof_status move_windows(struct renumbering *job,
					uint32_t series,
					struct ctxprof_error *err)
{
	job->sums.count = 0;
	TRY(db_windows_get(job->records, series, (struct db_period){ 0 },
			   &job->sums, err));
	array_each(window, &job->sums)
		TRY(move_sum(job, series, window, err));
	return CTXPROF_OK;
}

static enum ctxprof_status move_series(struct renumbering *job, uint32_t series,
				       struct ctxprof_error *err)
{
	struct db_sum total = { 0 }, window = { 0 };

	TRY(move_windows(job, series, err));
	TRY(db_portions_list(job->records, series, &job->portions, err));
	array_each(portion, &job->portions)
		TRY(move_windows(job, (uint32_t)portion->value, err));
	TRY(db_sum_get(job->records, series, &total, err));
	TRY(move_sum(job, series, &total, err));
	if (!total.open)
		return CTXPROF_OK;
	window.window = hour_of((total.open - 1) * HOUR);
	TRY(db_sum_get(job->records, series, &window, err));
	total.bytes += window.bytes;
	return db_sum_put(job->records, series, &total, err);
}

static enum ctxprof_status survey(struct renumbering *job,
				  struct ctxprof_error *err)
{
	const struct db_dictionary_users *users = job->users;

	array_each(series, &users->series) {
		struct db_sum total = { 0 };

		TRY(db_sum_get(job->records, *series, &total, err));
		TRY(db_vector_add_sum(&job->used, job->records, *series, &total,
				      err));
	}
	return db_dictionary_load(&job->old, job->records, &users->key,
				  &users->header, err);
}

static enum ctxprof_status rewrite(struct renumbering *job, uint64_t revision,
				   db_function_visitor *drop, void *context,
				   struct ctxprof_error *err)
{
	const struct db_dictionary *old = job->old;
	const struct db_dictionary_header empty =
		db_empty_dictionary(old->header.id, old->header.kind);

	TRY(db_dictionary_load(&job->new, job->records, &old->key, &empty,
			       err));
	job->functions = calloc(old->functions.count + 1, sizeof(uint32_t));
	job->nodes = calloc(old->chains.count + 1, sizeof(uint32_t));
	job->cells = calloc((size_t)old->header.cells + 1, sizeof(uint32_t));
	if (!job->functions || !job->nodes || !job->cells ||
	    !keep_functions(job, drop, context) || !keep_nodes(job) ||
	    !fill_dictionary(job))
		return fail_nomem(err);
	array_each(series, &job->users->series)
		TRY(move_series(job, *series, err));
	TRY(db_dictionary_remove(job->records, &old->key, old->header.id, err));

	/* The new revision makes every writer drop the copy that it keeps. */
	return db_dictionary_save(job->new, job->records, revision, err);
}

enum ctxprof_status db_renumber(struct db_txn *txn,
				const struct db_dictionary_users *users,
				db_function_visitor *drop, void *context,
				struct ctxprof_error *err)
{
	struct renumbering job = { .records = &txn->records, .users = users };
	enum ctxprof_status status = survey(&job, err);

	if (!status && is_half_unused(&job))
		status = rewrite(&job, txn->meta.revision, drop, context, err);
	db_dictionary_free(job.old);
	db_dictionary_free(job.new);
	db_vector_release(&job.used);
	profile_release(&job.kept);
	free(job.functions);
	free(job.nodes);
	free(job.cells);
	free(job.sums.items);
	free(job.portions.items);
	return status;
}
