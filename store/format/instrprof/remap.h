/* Renaming functions, wherever a profile speaks of them. */
#ifndef STORE_FORMAT_INSTRPROF_REMAP_H
#define STORE_FORMAT_INSTRPROF_REMAP_H

#include "store/model/profile.h"

typedef enum ctxprof_status instrprof_take_rule(void *context,
						const struct span words[3],
						struct ctxprof_error *err);

/*
 * Fill `renames`, new names by the old GUID, from the lines of a file that have
 * an old and a new name. A line of three words goes to `take_rule`, or is an
 * error if that is NULL. Messages name the file and the line.
 */
enum ctxprof_status instrprof_remap_load(struct names *renames,
					 const char *path,
					 instrprof_take_rule *take_rule,
					 void *context,
					 struct ctxprof_error *err);

/* Apply such names to an ordinary profile, and sort it. */
enum ctxprof_status instrprof_rename(struct profile *profile,
				     const struct names *renames,
				     struct ctxprof_error *err);

#endif
