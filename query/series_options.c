#include "query/series_options.h"

enum ctxprof_status query_option_service(void *field, const char *text,
					 struct ctxprof_error *err)
{
	TRY(cli_expect(*text, "a name", text, err));
	return series_set_service(field, span_of(text), err);
}

enum ctxprof_status query_option_build(void *field, const char *text,
				       struct ctxprof_error *err)
{
	TRY(cli_expect(*text, "a build id", text, err));
	return series_set_build(field, span_of(text), err);
}

enum ctxprof_status query_option_label(void *field, const char *text,
				       struct ctxprof_error *err)
{
	TRY(cli_expect(*text, "KEY=VALUE", text, err));
	return series_add_labels(field, span_of(text), err);
}

const struct cli_option query_series_options[] = {
	{ "service", "NAME", "the series' service",
	  .parse = query_option_service },
	{ "build", "ID", "the series' build", .parse = query_option_build },
	{ "label", "KEY=VALUE", "a label of the series; may be repeated",
	  .parse = query_option_label },
	{ 0 },
};

const struct cli_option query_period_options[] = {
	{ "since", "TIME", "only windows from then on: 2027-01-02T15:04, 7d",
	  cli_option_time, .offset = offsetof(struct db_period, since) },
	{ "until", "TIME", "only windows that start before then",
	  cli_option_time, .offset = offsetof(struct db_period, until) },
	{ 0 },
};
