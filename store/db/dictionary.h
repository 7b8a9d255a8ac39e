/* A whole dictionary in the writer's memory; schema.h says what one is. */
#ifndef STORE_DB_DICTIONARY_H
#define STORE_DB_DICTIONARY_H

#include "store/db/blocks.h"

struct db_dictionary {
	struct db_dictionary *next;
	struct db_key key;
	struct db_dictionary_header header; /* its lengths are as last saved */

	/* Finds functions and nodes. Its nodes have our cells; it has none. */
	struct profile outline;
	ARRAY(struct db_function) functions;
	ARRAY(struct db_chains) chains;
	struct db_slot *slots; /* NULL until a function is added */

	/* By block: whether an item that has been saved has changed since. */
	ARRAY(bool) dirty[DB_ARRAYS];
	bool changed;
	bool newborn; /* its last use made it */
};

static inline struct db_dictionary_header db_empty_dictionary(uint32_t id,
							      uint32_t kind)
{
	return (struct db_dictionary_header){ .id = id,
					      .kind = kind,
					      .first_root = NO_INDEX,
					      .first_flat = NO_INDEX };
}

enum ctxprof_status
db_dictionary_load(struct db_dictionary **out, struct db_records *records,
		   const struct db_key *key,
		   const struct db_dictionary_header *header,
		   struct ctxprof_error *err);

/* Frees those after it too. */
void db_dictionary_free(struct db_dictionary *dictionary);

size_t db_dictionary_memory(const struct db_dictionary *dictionary);

/* Note that an item has changed. */
static inline void db_dictionary_touch(struct db_dictionary *dictionary,
				       enum db_array array, uint32_t item)
{
	const uint32_t block = item / db_block_items(array);

	if (block < dictionary->dirty[array].count)
		dictionary->dirty[array].items[block] = true;
	dictionary->changed = true;
}

/*
 * Give the number of each function and node of `profile`, adding those that are
 * new. False when memory is out, and then it is fit only to be freed.
 */
bool db_dictionary_intern(struct db_dictionary *dictionary,
			  const struct profile *profile, uint32_t *functions,
			  uint32_t *nodes);

/* Write the blocks that have changed, if any, as of `revision`. */
enum ctxprof_status db_dictionary_save(struct db_dictionary *dictionary,
				       struct db_records *records,
				       uint64_t revision,
				       struct ctxprof_error *err);

/* Remove a stored dictionary with all its blocks. */
enum ctxprof_status db_dictionary_remove(struct db_records *records,
					 const struct db_key *key, uint32_t id,
					 struct ctxprof_error *err);

#endif
