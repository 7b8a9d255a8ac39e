#ifndef QUERY_EXPORT_LCOV_H
#define QUERY_EXPORT_LCOV_H

#include "query/source/coverage.h"

#include <stdio.h>

/* A tracefile as geninfo(1) describes it. What may have run is left out. */
enum ctxprof_status export_lcov(const struct query_coverage *coverage,
				FILE *out, struct ctxprof_error *err);

#endif
