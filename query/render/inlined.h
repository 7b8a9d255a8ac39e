/* Showing where a function was inlined. */
#ifndef QUERY_RENDER_INLINED_H
#define QUERY_RENDER_INLINED_H

#include "query/answer.h"
#include "query/inlined.h"

/* The member "inlined". */
void render_json_inlined(struct query_answer *answer,
			 const struct query_inlined *inlined);

/* A table after a blank line, or nothing. */
enum ctxprof_status render_print_inlined(struct query_answer *answer,
					 const struct query_inlined *inlined,
					 struct ctxprof_error *err);

#endif
