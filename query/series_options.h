/* The options that name a series and a period. */
#ifndef QUERY_SERIES_OPTIONS_H
#define QUERY_SERIES_OPTIONS_H

#include "base/cli/option.h"
#include "store/db/snapshot.h"

/* Each is over a struct series. */
cli_option_parser query_option_service; /* struct series */
cli_option_parser query_option_build;
cli_option_parser query_option_label;

/* --service, --build and --label, over a struct series. */
extern const struct cli_option query_series_options[];

/* --since and --until, over a struct db_period. */
extern const struct cli_option query_period_options[];

#endif
