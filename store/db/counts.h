/*
 * The stored counts of one sum. Those that change and are asked for often are
 * packed (chunk.h). The others are compressed (compressed.h).
 */
#ifndef STORE_DB_COUNTS_H
#define STORE_DB_COUNTS_H

#include "store/db/catalog.h"
#include "store/db/vector.h"

struct db_counts {
	struct db_sum_id id;
	enum db_form form;
};

/* A total's own counts lack those of its open window. */
static inline struct db_counts db_own_counts(uint32_t series,
					     const struct db_sum *sum)
{
	return (struct db_counts){ db_sum_id(series, sum->window), sum->form };
}

static inline struct db_counts db_open_counts(uint32_t series,
					      const struct db_sum *total)
{
	return (struct db_counts){ { series, total->open - 1 },
				   total->open ? DB_FORM_PACKED
					       : DB_FORM_NONE };
}

/* Of packed counts. It lasts until the next write. */
enum ctxprof_status db_counts_chunk(struct db_records *records,
				    struct db_sum_id id, uint32_t number,
				    struct db_packed *packed,
				    struct ctxprof_error *err);

/* Add `share` of the counts in `range` to a vector. */
enum ctxprof_status db_counts_read(struct db_records *records,
				   struct db_counts counts,
				   struct db_chunk_range range, double share,
				   struct db_vector *vector,
				   struct ctxprof_error *err);

/* Add all counts of a sum, and so of a total its open window's too. */
enum ctxprof_status db_vector_add_sum(struct db_vector *vector,
				      struct db_records *records,
				      uint32_t series, const struct db_sum *sum,
				      struct ctxprof_error *err);

/*
 * Add a vector to the own counts of `sum`, in its form, and bring its bytes and
 * flags up to date. The vector's `gained` are then the contexts that were new.
 */
enum ctxprof_status db_counts_add(struct db_records *records, uint32_t series,
				  struct db_sum *sum, struct db_vector *vector,
				  struct ctxprof_error *err);

/* Add to `*count` the vector's gained contexts that packed `counts` lack. */
enum ctxprof_status db_count_gained(struct db_records *records,
				    const struct db_vector *vector,
				    struct db_counts counts, uint64_t *count,
				    struct ctxprof_error *err);

enum ctxprof_status db_counts_remove(struct db_records *records,
				     struct db_sum_id id,
				     struct ctxprof_error *err);

#endif
