/* What only an ordinary profile knows of a function. */
#ifndef QUERY_RENDER_ORDINARY_H
#define QUERY_RENDER_ORDINARY_H

#include "query/answer.h"

/*
 * The value profiles and MC/DC bits below `node` of the answer's sorted
 * profile; NO_INDEX has none.
 */
void render_json_values(struct query_answer *answer, uint32_t node);
enum ctxprof_status render_print_values(struct query_answer *answer,
					uint32_t node,
					struct ctxprof_error *err);

/* Its allocation sites and call sites in a memory profile. */
bool render_memprof_knows(const struct metadata *metadata, uint64_t guid);
void render_json_memprof(struct query_answer *answer,
			 const struct metadata *metadata, uint64_t guid);
void render_print_memprof(struct query_answer *answer,
			  const struct metadata *metadata, uint64_t guid);

#endif
