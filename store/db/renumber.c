#include "store/db/renumber.h"

#include <stdlib.h>

struct renumbering {
	struct ctxprof_records *records;
	const struct ctxprof_tenancy *tenancy;
	struct ctxprof_dictionary *old, *new;
	struct ctxprof_vector used; /* the sum of the totals */

	/* What stays. Its nodes still have their old cells. */
	struct ctxprof_profile kept;

	/* By old number: the position in `kept`. */
	uint32_t *functions, *nodes;

	uint32_t *cells; /* by old cell: the new one, plus one */
	ctxprof_sums sums;
};

static bool is_used(const struct renumbering *job, uint32_t cell)
{
	return ctxprof_vector_has(&job->used, cell);
}

static bool is_half_unused(const struct renumbering *job)
{
	size_t unused = 0;

	ctxprof_array_each(node, &job->old->outline.nodes)
		unused += !is_used(job, node->cell);
	return unused && 2 * unused >= job->old->outline.nodes.count;
}

/* The entries for the targets of edges come back with those edges. */
static bool keep_functions(struct renumbering *job,
			   ctxprof_function_visitor *drop, void *context)
{
	const struct ctxprof_dictionary *old = job->old;

	for (size_t i = 0; i < old->functions.count; i++) {
		const struct ctxprof_db_function *record =
			&old->functions.items[i];

		job->functions[i] = CTXPROF_NONE;
		if (record->counters && is_used(job, record->cell)) {
			job->functions[i] = (uint32_t)job->kept.functions.count;
			if (!ctxprof_array_push(
				    &job->kept.functions,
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
	const struct ctxprof_profile *old = &job->old->outline;

	for (size_t i = 0; i < old->nodes.count; i++) {
		struct ctxprof_node node = old->nodes.items[i];

		if (!is_used(job, node.cell))
			continue;
		if (node.parent != CTXPROF_NONE)
			node.parent = job->nodes[node.parent];
		if (ctxprof_node_is_context(&node))
			node.target = job->functions[node.target];
		job->nodes[i] = (uint32_t)job->kept.nodes.count;
		if (!ctxprof_array_push(&job->kept.nodes, node))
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
	const struct ctxprof_profile *kept = &job->kept;
	uint32_t *numbers = calloc(kept->functions.count + 1, sizeof(*numbers));
	const bool filled =
		numbers &&
		ctxprof_dictionary_intern(job->new, kept, numbers, job->nodes);

	free(numbers);
	if (!filled)
		return false;
	for (size_t i = 0; i < job->old->functions.count; i++) {
		const struct ctxprof_db_function *from =
			&job->old->functions.items[i];
		struct ctxprof_db_function *to;

		if (job->functions[i] == CTXPROF_NONE)
			continue;
		to = &job->new->functions.items[job->functions[i]];
		to->hash = from->hash;
		to->hashed = from->hashed;
		map_cells(job, from->cell, to->cell, from->counters);
	}
	for (size_t i = 0; i < kept->nodes.count; i++) {
		const struct ctxprof_node *from = &kept->nodes.items[i];
		const uint32_t to = job->new->outline.nodes.items[i].cell;
		const uint32_t weight = ctxprof_node_has_weight(from);

		map_cells(job, from->cell - weight, to - weight,
			  weight + ctxprof_node_width(kept, from));
	}
	return true;
}

static enum ctxprof_status move_chunk(const struct renumbering *job,
				      const struct ctxprof_chunk *chunk,
				      uint32_t first, struct ctxprof_vector *to,
				      struct ctxprof_error *err)
{
	for (uint32_t i = 0; chunk && i < CTXPROF_CHUNK_CELLS; i++) {
		const uint64_t bit = UINT64_C(1) << i % 64;
		const uint32_t cell = first + i;

		if (!(chunk->stored[i / 64] & bit))
			continue;
		if (cell >= job->old->header.cells || !job->cells[cell])
			return ctxprof_fail_damaged(err, job->records,
						    &job->old->key,
						    "has no place for a count");
		if (!ctxprof_vector_add(to, job->cells[cell] - 1,
					&chunk->cells[i], 1,
					chunk->contexts[i / 64] & bit))
			return ctxprof_fail_nomem(err);
	}
	return CTXPROF_OK;
}

/* Its revision stays, since it still says the same. */
static enum ctxprof_status move_sum(const struct renumbering *job,
				    uint32_t series, struct ctxprof_sum *sum,
				    struct ctxprof_error *err)
{
	const struct ctxprof_sum_id id = ctxprof_sum_id(series, sum->window);
	const struct ctxprof_key key =
		ctxprof_sum_key(CTXPROF_TABLE_COUNTS, id);
	struct ctxprof_vector from = { 0 }, to = { 0 };
	enum ctxprof_status status;

	sum->contexts = sum->bytes = 0;
	status = ctxprof_vector_add_sum(&from, job->records, id, 1, err);
	for (uint32_t i = 0; !status && i < from.chunks.count; i++)
		status = move_chunk(job, from.chunks.items[i],
				    i * CTXPROF_CHUNK_CELLS, &to, err);
	if (!status)
		status = ctxprof_records_remove(job->records, &key, err);
	if (!status)
		status = ctxprof_vector_save(&to, job->records, series, sum,
					     err);
	ctxprof_vector_release(&from);
	ctxprof_vector_release(&to);
	return status ?: ctxprof_sum_put(job->records, series, sum, err);
}

static enum ctxprof_status move_series(struct renumbering *job, uint32_t series,
				       struct ctxprof_error *err)
{
	struct ctxprof_sum total = { 0 };

	job->sums.count = 0;
	CTXPROF_TRY(ctxprof_windows_get(job->records, series,
					(struct ctxprof_period){ 0 },
					&job->sums, err));
	ctxprof_array_each(window, &job->sums)
		CTXPROF_TRY(move_sum(job, series, window, err));
	CTXPROF_TRY(ctxprof_sum_get(job->records, series, &total, err));
	return move_sum(job, series, &total, err);
}

static enum ctxprof_status survey(struct renumbering *job,
				  struct ctxprof_error *err)
{
	const struct ctxprof_tenancy *tenancy = job->tenancy;

	ctxprof_array_each(series, &tenancy->series)
		CTXPROF_TRY(ctxprof_vector_add_sum(
			&job->used, job->records,
			(struct ctxprof_sum_id){ *series, CTXPROF_ALL_TIME }, 1,
			err));
	return ctxprof_dictionary_load(&job->old, job->records, &tenancy->key,
				       &tenancy->header, err);
}

static enum ctxprof_status rewrite(struct renumbering *job, uint64_t revision,
				   ctxprof_function_visitor *drop,
				   void *context, struct ctxprof_error *err)
{
	const struct ctxprof_dictionary *old = job->old;
	const struct ctxprof_db_dictionary empty =
		ctxprof_empty_dictionary(old->header.id, old->header.kind);

	CTXPROF_TRY(ctxprof_dictionary_load(&job->new, job->records, &old->key,
					    &empty, err));
	job->functions = calloc(old->functions.count + 1, sizeof(uint32_t));
	job->nodes = calloc(old->chains.count + 1, sizeof(uint32_t));
	job->cells = calloc((size_t)old->header.cells + 1, sizeof(uint32_t));
	if (!job->functions || !job->nodes || !job->cells ||
	    !keep_functions(job, drop, context) || !keep_nodes(job) ||
	    !fill_dictionary(job))
		return ctxprof_fail_nomem(err);
	ctxprof_array_each(series, &job->tenancy->series)
		CTXPROF_TRY(move_series(job, *series, err));
	CTXPROF_TRY(ctxprof_dictionary_remove(job->records, &old->key,
					      old->header.id, err));

	/* The new revision makes every writer drop the copy that it keeps. */
	return ctxprof_dictionary_save(job->new, job->records, revision, err);
}

enum ctxprof_status ctxprof_renumber(struct ctxprof_txn *txn,
				     const struct ctxprof_tenancy *tenancy,
				     ctxprof_function_visitor *drop,
				     void *context, struct ctxprof_error *err)
{
	struct renumbering job = { .records = &txn->records,
				   .tenancy = tenancy };
	enum ctxprof_status status = survey(&job, err);

	if (!status && is_half_unused(&job))
		status = rewrite(&job, txn->meta.revision, drop, context, err);
	ctxprof_dictionary_free(job.old);
	ctxprof_dictionary_free(job.new);
	ctxprof_vector_release(&job.used);
	ctxprof_profile_release(&job.kept);
	free(job.functions);
	free(job.nodes);
	free(job.cells);
	free(job.sums.items);
	return status;
}
