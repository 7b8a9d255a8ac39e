/* A whole dictionary in the writer's memory; layout.h says what one is. */
#ifndef STORE_DB_DICTIONARY_H
#define STORE_DB_DICTIONARY_H

#include "store/db/records.h"

struct ctxprof_dictionary {
	struct ctxprof_dictionary *next;
	struct ctxprof_key key;
	struct ctxprof_db_dictionary header; /* its lengths are as last saved */

	/* Finds functions and nodes. Its nodes have our cells; it has none. */
	struct ctxprof_profile outline;
	CTXPROF_ARRAY(struct ctxprof_db_function) functions;
	CTXPROF_ARRAY(struct ctxprof_db_chains) chains;
	struct ctxprof_db_slot *slots; /* NULL until a function is added */

	/* By page: whether an item that has been saved has changed since. */
	CTXPROF_ARRAY(bool) dirty[CTXPROF_ARRAYS];
	bool changed;
};

static inline struct ctxprof_key ctxprof_pages_key(uint32_t dictionary,
						   enum ctxprof_db_array array)
{
	return ctxprof_key_and32(
		ctxprof_key_and32(ctxprof_key(CTXPROF_TABLE_PAGES), dictionary),
		array);
}

static inline struct ctxprof_db_dictionary
ctxprof_empty_dictionary(uint32_t id, uint32_t kind)
{
	return (struct ctxprof_db_dictionary){ .id = id,
					       .kind = kind,
					       .first_root = CTXPROF_NONE,
					       .first_flat = CTXPROF_NONE };
}

/* Get one page of an array, having checked its size. */
enum ctxprof_status ctxprof_page_get(struct ctxprof_records *records,
				     const struct ctxprof_db_dictionary *header,
				     enum ctxprof_db_array array, uint32_t page,
				     struct ctxprof_bytes *items,
				     struct ctxprof_error *err);

enum ctxprof_status ctxprof_dictionary_load(
	struct ctxprof_dictionary **out, struct ctxprof_records *records,
	const struct ctxprof_key *key,
	const struct ctxprof_db_dictionary *header, struct ctxprof_error *err);

/* Frees those after it too. */
void ctxprof_dictionary_free(struct ctxprof_dictionary *dictionary);

size_t ctxprof_dictionary_memory(const struct ctxprof_dictionary *dictionary);

/*
 * Give the number of each function and node of `profile`, adding those that are
 * new. False when memory is out, and then it is fit only to be freed.
 */
bool ctxprof_dictionary_intern(struct ctxprof_dictionary *dictionary,
			       const struct ctxprof_profile *profile,
			       uint32_t *functions, uint32_t *nodes);

/* Write the pages that have changed, if any, as of `revision`. */
enum ctxprof_status
ctxprof_dictionary_save(struct ctxprof_dictionary *dictionary,
			struct ctxprof_records *records, uint64_t revision,
			struct ctxprof_error *err);

/* Remove a stored dictionary with all its pages. */
enum ctxprof_status ctxprof_dictionary_remove(struct ctxprof_records *records,
					      const struct ctxprof_key *key,
					      uint32_t id,
					      struct ctxprof_error *err);

#endif
