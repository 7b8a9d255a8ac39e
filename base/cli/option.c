#include "base/cli/option.h"

#include "base/cli/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum ctxprof_status cli_expect(bool good, const char *what, const char *text,
			       struct ctxprof_error *err)
{
	if (good)
		return CTXPROF_OK;
	return fail(err, CTXPROF_USAGE, "expected %s, not '%s'", what, text);
}

enum ctxprof_status cli_option_flag(void *field, const char *text,
				    struct ctxprof_error *err)
{
	const bool on = !text || !*text || !strcmp(text, "1") ||
			!strcasecmp(text, "true");

	*(bool *)field = on;
	return cli_expect(on || !strcmp(text, "0") ||
				  !strcasecmp(text, "false"),
			  "true or false", text, err);
}

enum ctxprof_status cli_option_text(void *field, const char *text,
				    struct ctxprof_error *err)
{
	*(const char **)field = text;
	return cli_expect(*text, "a value", text, err);
}

enum ctxprof_status cli_option_words(void *field, const char *text,
				     struct ctxprof_error *err)
{
	struct cli_words *words = field;

	if (words->count == ARRAY_LENGTH(words->items))
		return fail(err, CTXPROF_USAGE,
			    "may be given at most %zu times", words->count);
	return cli_option_text(&words->items[words->count++], text, err);
}

enum ctxprof_status cli_option_number(void *field, const char *text,
				      struct ctxprof_error *err)
{
	const struct span span = span_of(text);

	return cli_expect(parse_u64(span_trim(span), field),
			  "a decimal or 0x number", text, err);
}

enum ctxprof_status cli_option_positive(void *field, const char *text,
					struct ctxprof_error *err)
{
	TRY(cli_option_number(field, text, err));
	return cli_expect(*(uint64_t *)field, "a number above 0", text, err);
}

enum ctxprof_status cli_option_size(void *field, const char *text,
				    struct ctxprof_error *err)
{
	return cli_expect(parse_size(text, field),
			  "a size such as 512K, 256M or 4G", text, err);
}

enum ctxprof_status cli_option_duration(void *field, const char *text,
					struct ctxprof_error *err)
{
	return cli_expect(parse_duration(text, field),
			  "a duration such as 90s, 12h or 30d", text, err);
}

enum ctxprof_status cli_option_time(void *field, const char *text,
				    struct ctxprof_error *err)
{
	uint64_t *time = field;

	TRY(cli_expect(parse_time(text, time),
		       "a time such as 2027-01-02T15:04, or an age such "
		       "as 7d",
		       text, err));
	/* Zero would mean that no time was given. */
	*time += !*time;
	return CTXPROF_OK;
}

enum ctxprof_status cli_option_percent(void *field, const char *text,
				       struct ctxprof_error *err)
{
	char *end;
	const double value = strtod(text, &end);

	*(double *)field = value;
	return cli_expect(end != text && (!*end || !strcmp(end, "%")) &&
				  value >= 0 && value <= 100,
			  "a percentage from 0 to 100", text, err);
}

enum ctxprof_status cli_option_choose(const char *text, const void *table,
				      size_t count, size_t size, size_t *choice,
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
	return cli_expect(false, names, text, err);
}

enum ctxprof_status cli_option_set(const struct cli_option_group *groups,
				   void *settings, const char *name,
				   const char *value, bool local,
				   struct ctxprof_error *err)
{
	struct cli_suggestion suggestion = { .typed = name };
	const char *dashes = local ? "--" : "";

	for (; groups->options; groups++) {
		for (const struct cli_option *option = groups->options;
		     option->name; option++) {
			if (option->local && !local)
				continue;
			if (strcmp(option->name, name)) {
				cli_suggestion_offer(&suggestion, option->name);
				continue;
			}
			if (!option->parse((char *)settings + groups->offset +
						   option->offset,
					   value ? value : "", err))
				return CTXPROF_OK;
			err->status = CTXPROF_USAGE;
			return fail_in(err, "%s%s", dashes, name);
		}
	}
	return cli_suggestion_fail(&suggestion, local ? "option" : "parameter",
				   dashes, err);
}
