/*
 * The source maps that an answer draws on. They are read piece by piece as they
 * are needed, and what has been read outlasts the snapshot. A failure makes the
 * source seem unknown and stays in `error`, so a run of calls needs one check.
 */
#ifndef QUERY_SOURCE_MAPS_H
#define QUERY_SOURCE_MAPS_H

#include "base/key_map.h"
#include "query/source/code.h"
#include "store/scope.h"

struct query_module {
	uint64_t id;
	bool mapped;
	uint32_t given; /* its pieces, if they came from a file */
};

/* A decoded piece, with the code of those functions that were asked for. */
struct query_unit {
	struct source_unit source;
	struct key_map functions, symbols; /* by GUID */
	struct query_code **codes;
};

/* A callsite under the number that it has in all builds: see match.h. */
struct query_site {
	uint32_t number;
	struct query_location location;
	bool indirect;
};

/* Set `scope`, if there is one, and zero the rest. */
struct query_maps {
	struct scope *scope;
	bool listed; /* the scope's modules are among `modules` */
	ARRAY(struct query_module) modules; /* the newest first */
	size_t mapped;			    /* how many of those have a map */

	ARRAY(struct query_unit *) units;
	ARRAY(const struct query_code *) codes;
	ARRAY(struct query_site) sites;
	struct key_map module_index, unit_index, code_index, site_index;

	struct arena arena;
	struct ctxprof_error error;
};

enum ctxprof_status query_maps_check(const struct query_maps *maps,
				     struct ctxprof_error *err);
void query_maps_release(struct query_maps *maps);

/* Note that memory is out, unless `fine`, which it returns. */
bool query_maps_expect(struct query_maps *maps, bool fine);

/* Add the modules of a profile, behind those that are there, with its maps. */
void query_maps_add_profile(struct query_maps *maps,
			    const struct profile *profile);

/* Fill `modules`, and give how many of them have a map. */
size_t query_maps_list(struct query_maps *maps);

/* Whether there are modules and each has its map, so that cost is known. */
bool query_maps_complete(struct query_maps *maps);

/* Fails with CTXPROF_NOT_FOUND, and says what to do, unless some has. */
enum ctxprof_status query_maps_need(struct query_maps *maps,
				    struct ctxprof_error *err);

/*
 * NULL if it is unknown. After profile_unify() that is the code which the
 * function has in the newest build.
 */
const struct query_code *query_maps_code(struct query_maps *maps,
					 const struct function *function);

/* The code that a module has for a GUID, whatever its shape, or NULL. */
const struct query_code *query_maps_code_in(struct query_maps *maps,
					    const struct query_module *module,
					    uint64_t guid);

/* Visit code, whether or not it ran, until `visit` returns false. */
typedef bool query_code_visitor(void *context, const struct query_code *code);

/* That of a module: all of it, or that with the source of any of `guids`. */
void query_maps_each_code(struct query_maps *maps,
			  const struct query_module *module,
			  const struct key_map *guids,
			  query_code_visitor *visit, void *context);

/* Whether what somebody typed is the last components of a file's path. */
bool query_path_means(const char *typed, const char *directory,
		      const char *path);

/* Add the functions that have lines in such files. */
void query_maps_file_functions(struct query_maps *maps, const char *typed,
			       struct key_map *guids);

/* How any module has a function; see enum source_use. */
unsigned query_maps_uses(struct query_maps *maps, uint64_t guid);

/* Where a function is defined. */
struct query_location query_maps_definition(struct query_maps *maps,
					    uint64_t guid);

/* The name of a function that code already read has called or inlined. */
struct span query_maps_name(const struct query_maps *maps, uint64_t guid);

#endif
