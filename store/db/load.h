/* What the ways of loading a view into a profile have in common. */
#ifndef STORE_DB_LOAD_H
#define STORE_DB_LOAD_H

#include "store/db/sweep.h"

/* What placing a node needs to know of its function. */
struct db_load_callee {
	uint32_t counters;
	uint32_t place; /* plus one; 0 until a node needs it in the profile */
};

/* A node has a number in its dictionary, and a place in the profile. */
struct db_loader {
	struct db_view *view;
	struct profile *profile;
	unsigned flags;
	struct ctxprof_error *err;
	bool by_hash; /* a function's hash, where it is known, is its shape */

	/* The rest is about the part being read. */
	struct db_part *part;
	bool all_new; /* the profile has none of its nodes: append, never search
		       */
	ARRAY(uint64_t) counts; /* those read last */

	/* Only where all of the part is wanted. */
	struct db_sweep *sweep;
	struct db_load_callee *callees; /* by number */
};

/* Call `load_part` for each part of the view; then sort and annotate. */
enum ctxprof_status
db_loader_run(struct db_loader *load,
	      enum ctxprof_status (*load_part)(struct db_loader *load));

#define db_loader_get(load, array, number, item) \
	db_part_item((load)->part, DB_ARRAY_##array, number, item, (load)->err)

/* Read cells into `counts`, if the first of them is stored. */
enum ctxprof_status db_loader_read(struct db_loader *load, uint32_t first,
				   uint32_t count, bool *stored);

enum ctxprof_status db_loader_width(struct db_loader *load,
				    const struct node *node, uint32_t *width);

/* Turn the number of a function into its place in the profile. */
enum ctxprof_status db_loader_place_function(struct db_loader *load,
					     uint64_t *target);

/*
 * `node` has its parent's place, but still its function's number, which this
 * replaces. It gets `counts` if `width` is set, and otherwise none.
 */
enum ctxprof_status db_loader_place(struct db_loader *load, struct node *node,
				    uint32_t width, uint32_t *place);

/* Read and place a node. `*place` is NO_INDEX if no source has it. */
enum ctxprof_status db_loader_add(struct db_loader *load, struct node *node,
				  uint32_t parent, uint32_t *place);

/* Called with a node's number and its chains. */
typedef enum ctxprof_status db_loader_visitor(struct db_loader *load,
					      uint32_t number,
					      const struct db_chains *chains);

/* Visit the contexts of a GUID, or else the links and calls that target it. */
enum ctxprof_status db_loader_each_of(struct db_loader *load, uint64_t guid,
				      bool edges, db_loader_visitor *visit);

enum ctxprof_status db_loader_each_sibling(struct db_loader *load,
					   uint32_t first,
					   db_loader_visitor *visit);

#endif
