/* How two profiles differ, as text or JSON. */
#ifndef QUERY_RENDER_DIFFERENCE_H
#define QUERY_RENDER_DIFFERENCE_H

#include "query/answer.h"
#include "query/compare.h"

/* `shared` profiles are on both sides. */
enum ctxprof_status render_difference(struct query_answer *answer,
				      const struct query_comparison *comparison,
				      uint64_t shared,
				      struct ctxprof_error *err);

#endif
