/* The options that name a series and a period. */
#ifndef QUERY_SERIES_OPTIONS_H
#define QUERY_SERIES_OPTIONS_H

#include "base/cli/option.h"
#include "store/scope.h"

/* Each is over a struct series. */
cli_option_parser query_option_service; /* struct series */
cli_option_parser query_option_build;
cli_option_parser query_option_label;

/* --service, --build and --label, over a struct series. */
extern const struct cli_option query_series_options[];

/* The same for queries: on the command line, a build may be a binary's path. */
extern const struct cli_option query_selector_options[];

/* --base-service and so on, over a struct selector. */
extern const struct cli_option query_base_options[];

/* Whether a selector leaves anything out. */
bool query_selector_narrows(const struct selector *selector);

/* Turn the test's selector into the base's. */
enum ctxprof_status query_rebase(struct selector *selector,
				 const struct selector *base,
				 struct ctxprof_error *err);

/* --since and --until, over a struct db_period. */
extern const struct cli_option query_period_options[];

#endif
