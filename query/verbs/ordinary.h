/* What only an ordinary profile knows of a function. */
#ifndef QUERY_VERBS_ORDINARY_H
#define QUERY_VERBS_ORDINARY_H

#include "query/answer.h"

/*
 * The value profiles and MC/DC bits below `node` of the answer's sorted
 * profile; CTXPROF_NONE has none.
 */
void ctxprof_json_values(struct ctxprof_answer *answer, uint32_t node);
enum ctxprof_status ctxprof_print_values(struct ctxprof_answer *answer,
					 uint32_t node,
					 struct ctxprof_error *err);

/* Its allocation sites and call sites in a memory profile. */
bool ctxprof_memprof_knows(const struct ctxprof_annex *annex, uint64_t guid);
void ctxprof_json_memprof(struct ctxprof_answer *answer,
			  const struct ctxprof_annex *annex, uint64_t guid);
void ctxprof_print_memprof(struct ctxprof_answer *answer,
			   const struct ctxprof_annex *annex, uint64_t guid);

#endif
