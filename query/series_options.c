#include "query/series_options.h"

#include "store/format/elf/binary.h"

#include <sys/stat.h>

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

/* A build may have any name, so only an ELF file counts as a path. */
static enum ctxprof_status parse_binary(void *field, const char *text,
					struct ctxprof_error *err)
{
	struct binary binary = { 0 };
	enum ctxprof_status status;
	struct stat file;

	if (stat(text, &file) || !S_ISREG(file.st_mode))
		return query_option_build(field, text, err);
	status = binary_open(&binary, text, err);
	if (!status || !strchr(text, '/'))
		status = query_option_build(field, status ? text : binary.build,
					    err);
	binary_close(&binary);
	return status;
}

const struct cli_option query_selector_options[] = {
	{ "service", "NAME", "the series' service",
	  .parse = query_option_service },
	{ "build", "ID", "a build's id, or the path of a binary or library",
	  .parse = parse_binary, .local = true },
	{ "build", "ID", .parse = query_option_build },
	{ "label", "KEY=VALUE", "a label of the series; may be repeated",
	  .parse = query_option_label },
	{ 0 },
};

#define FIELD(name) .offset = offsetof(struct selector, name)

const struct cli_option query_base_options[] = {
	{ "base-service", "NAME", "the base has this service instead",
	  query_option_service, FIELD(series) },
	{ "base-build", "ID", "the base has this build instead", parse_binary,
	  FIELD(series), .local = true },
	{ "base-build", "ID", NULL, query_option_build, FIELD(series) },
	{ "base-label", "KEY=VALUE", "the base has this label instead",
	  query_option_label, FIELD(series) },
	{ "base-since", "TIME", "the base has a period of its own, from then",
	  cli_option_time, FIELD(period.since) },
	{ "base-until", "TIME", "the base has a period of its own, until then",
	  cli_option_time, FIELD(period.until) },
	{ 0 },
};

static bool has_period(const struct selector *selector)
{
	return selector->period.since || selector->period.until;
}

static bool has_series(const struct selector *selector)
{
	const struct series *series = &selector->series;

	return *series->service || *series->build || *series->labels;
}

bool query_selector_narrows(const struct selector *selector)
{
	return has_series(selector) || selector->has_id || selector->kind ||
	       has_period(selector);
}

enum ctxprof_status query_rebase(struct selector *selector,
				 const struct selector *base,
				 struct ctxprof_error *err)
{
	if (has_period(base))
		selector->period = base->period;
	if (has_series(base))
		selector->has_id = false;
	return series_override(&selector->series, &base->series, err);
}

const struct cli_option query_period_options[] = {
	{ "since", "TIME", "only windows from then on: 2027-01-02T15:04, 7d",
	  cli_option_time, .offset = offsetof(struct db_period, since) },
	{ "until", "TIME", "only windows that start before then",
	  cli_option_time, .offset = offsetof(struct db_period, until) },
	{ 0 },
};
