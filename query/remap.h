/* --remap: finding a function's counts under the name that it used to have. */
#ifndef QUERY_REMAP_H
#define QUERY_REMAP_H

#include "query/find.h"
#include "query/mangling.h"

/* A zeroed one changes nothing. */
struct query_remap {
	struct names renames; /* new names, by the old GUID */
	struct mangling_rules rules;
};

/* Read a file's "OLD NEW" and "KIND FRAGMENT FRAGMENT" lines. */
enum ctxprof_status query_remap_load(struct query_remap *remap,
				     const char *path,
				     struct ctxprof_error *err);
void query_remap_release(struct query_remap *remap);

/*
 * As query_find_name(), but first take `name` as a symbol of today, and seek
 * what was renamed to it or is equal to it by the rules.
 */
enum ctxprof_status query_remap_find(const struct query_remap *remap,
				     struct scope *scope, const char *name,
				     query_guids *guids,
				     struct ctxprof_error *err);

/*
 * Fill `renames`, by the old GUID: each of `names` whose symbol is not among
 * `symbols` gets the one there that is equal to it, if there is just one.
 * False when memory is out.
 */
bool query_remap_match(const struct query_remap *remap,
		       const struct names *names, const struct names *symbols,
		       struct names *renames);

#endif
