/* Searching the names of functions for a text, in any letter case. */
#ifndef QUERY_FILTER_H
#define QUERY_FILTER_H

#include "query/namer.h"

enum query_fit {
	QUERY_FIT_NONE,
	QUERY_FIT_DETAIL, /* only in its symbol, parameters or template
			     arguments */
	QUERY_FIT_NAME,	  /* in its short name */
};

enum query_fit query_name_fit(struct query_namer *namer, uint64_t guid,
			      const char *text);

/* The same on all cores: an array by function, which the caller frees. */
enum ctxprof_status query_profile_fits(struct query_namer *namer,
				       const struct profile *profile,
				       const char *text, enum query_fit **fits,
				       struct ctxprof_error *err);

#endif
