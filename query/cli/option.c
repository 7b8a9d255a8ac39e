#include "query/cli/option.h"

#include "query/cli/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static enum ctxprof_status expect(bool good, const char *what, const char *text,
				  struct ctxprof_error *err)
{
	if (good)
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_USAGE, "expected %s, not '%s'", what,
			    text);
}

enum ctxprof_status ctxprof_option_flag(void *field, const char *text,
					struct ctxprof_error *err)
{
	const bool on = !text || !*text || !strcmp(text, "1") ||
			!strcasecmp(text, "true");

	*(bool *)field = on;
	return expect(on || !strcmp(text, "0") || !strcasecmp(text, "false"),
		      "true or false", text, err);
}

enum ctxprof_status ctxprof_option_text(void *field, const char *text,
					struct ctxprof_error *err)
{
	*(const char **)field = text;
	return expect(*text, "a value", text, err);
}

enum ctxprof_status ctxprof_option_words(void *field, const char *text,
					 struct ctxprof_error *err)
{
	struct ctxprof_words *words = field;

	if (words->count == CTXPROF_LENGTH(words->items))
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "may be given at most %zu times",
				    words->count);
	return ctxprof_option_text(&words->items[words->count++], text, err);
}

enum ctxprof_status ctxprof_option_number(void *field, const char *text,
					  struct ctxprof_error *err)
{
	const struct ctxprof_span span = ctxprof_span_of(text);

	return expect(ctxprof_parse_u64(ctxprof_span_trim(span), field),
		      "a decimal or 0x number", text, err);
}

enum ctxprof_status ctxprof_option_positive(void *field, const char *text,
					    struct ctxprof_error *err)
{
	CTXPROF_TRY(ctxprof_option_number(field, text, err));
	return expect(*(uint64_t *)field, "a number above 0", text, err);
}

enum ctxprof_status ctxprof_option_size(void *field, const char *text,
					struct ctxprof_error *err)
{
	return expect(ctxprof_parse_size(text, field),
		      "a size such as 512K, 256M or 4G", text, err);
}

enum ctxprof_status ctxprof_option_duration(void *field, const char *text,
					    struct ctxprof_error *err)
{
	return expect(ctxprof_parse_duration(text, field),
		      "a duration such as 90s, 12h or 30d", text, err);
}

enum ctxprof_status ctxprof_option_time(void *field, const char *text,
					struct ctxprof_error *err)
{
	uint64_t *time = field;

	CTXPROF_TRY(expect(ctxprof_parse_time(text, time),
			   "a time such as 2027-01-02T15:04, or an age such "
			   "as 7d",
			   text, err));
	/* Zero would mean that no time was given. */
	*time += !*time;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_option_percent(void *field, const char *text,
					   struct ctxprof_error *err)
{
	char *end;
	const double value = strtod(text, &end);

	*(double *)field = value;
	return expect(end != text && (!*end || !strcmp(end, "%")) &&
			      value >= 0 && value <= 100,
		      "a percentage from 0 to 100", text, err);
}

enum ctxprof_status ctxprof_option_service(void *field, const char *text,
					   struct ctxprof_error *err)
{
	CTXPROF_TRY(expect(*text, "a name", text, err));
	return ctxprof_series_set_service(field, ctxprof_span_of(text), err);
}

enum ctxprof_status ctxprof_option_build(void *field, const char *text,
					 struct ctxprof_error *err)
{
	CTXPROF_TRY(expect(*text, "a build id", text, err));
	return ctxprof_series_set_build(field, ctxprof_span_of(text), err);
}

enum ctxprof_status ctxprof_option_label(void *field, const char *text,
					 struct ctxprof_error *err)
{
	CTXPROF_TRY(expect(*text, "KEY=VALUE", text, err));
	return ctxprof_series_add_labels(field, ctxprof_span_of(text), err);
}

const struct ctxprof_option ctxprof_series_options[] = {
	{ "service", "NAME", "the series' service",
	  .parse = ctxprof_option_service },
	{ "build", "ID", "the series' build", .parse = ctxprof_option_build },
	{ "label", "KEY=VALUE", "a label of the series; may be repeated",
	  .parse = ctxprof_option_label },
	{ 0 },
};

const struct ctxprof_option ctxprof_period_options[] = {
	{ "since", "TIME", "only windows from then on: 2027-01-02T15:04, 7d",
	  ctxprof_option_time,
	  .offset = offsetof(struct ctxprof_period, since) },
	{ "until", "TIME", "only windows that start before then",
	  ctxprof_option_time,
	  .offset = offsetof(struct ctxprof_period, until) },
	{ 0 },
};

enum ctxprof_status ctxprof_option_choose(const char *text, const void *table,
					  size_t count, size_t size,
					  size_t *choice,
					  struct ctxprof_error *err)
{
	char names[256] = "";

	for (size_t i = 0; i < count; i++) {
		const size_t used = strlen(names);
		const char *name;

		memcpy(&name, (const char *)table + i * size, sizeof(name));
		if (!strcasecmp(name, text)) {
			*choice = i;
			return CTXPROF_OK;
		}
		snprintf(names + used, sizeof(names) - used, "%s%s",
			 !i ? "" : (i + 1 < count ? ", " : " or "), name);
	}
	return expect(false, names, text, err);
}

enum ctxprof_status
ctxprof_option_set(const struct ctxprof_option_group *groups, void *settings,
		   const char *name, const char *value, bool local,
		   struct ctxprof_error *err)
{
	struct ctxprof_suggestion suggestion = { .typed = name };
	const char *dashes = local ? "--" : "";

	for (; groups->options; groups++) {
		for (const struct ctxprof_option *option = groups->options;
		     option->name; option++) {
			if (option->local && !local)
				continue;
			if (strcmp(option->name, name)) {
				ctxprof_suggestion_offer(&suggestion,
							 option->name);
				continue;
			}
			if (!option->parse((char *)settings + groups->offset +
						   option->offset,
					   value ? value : "", err))
				return CTXPROF_OK;
			err->status = CTXPROF_USAGE;
			return ctxprof_fail_in(err, "%s%s", dashes, name);
		}
	}
	return ctxprof_suggestion_fail(
		&suggestion, local ? "option" : "parameter", dashes, err);
}
