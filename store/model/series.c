#include "store/model/series.h"

#include "store/base/array.h"
#include "store/model/count.h"

#include <ctype.h>

static enum ctxprof_status check_text(const char *what,
				      struct ctxprof_span text, size_t limit,
				      struct ctxprof_error *err)
{
	if (text.length > limit)
		return ctxprof_fail(err, CTXPROF_LIMIT,
				    "%s has %zu bytes; the limit is %zu", what,
				    text.length, limit);
	for (size_t i = 0; i < text.length; i++)
		if (iscntrl((unsigned char)text.text[i]))
			return ctxprof_fail(err, CTXPROF_CORRUPT,
					    "%s holds a control character",
					    what);
	return CTXPROF_OK;
}

static char *append(char *to, struct ctxprof_span text)
{
	if (text.length)
		memcpy(to, text.text, text.length);
	to[text.length] = '\0';
	return to + text.length;
}

static bool is_hex(const char *text)
{
	return !text[strspn(text, "0123456789abcdefABCDEF")];
}

enum ctxprof_status ctxprof_series_set_service(struct ctxprof_series *series,
					       struct ctxprof_span service,
					       struct ctxprof_error *err)
{
	CTXPROF_TRY(
		check_text("the service", service, CTXPROF_MAX_SERVICE, err));
	append(series->service, service);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_series_set_build(struct ctxprof_series *series,
					     struct ctxprof_span build,
					     struct ctxprof_error *err)
{
	CTXPROF_TRY(check_text("the build", build, CTXPROF_MAX_BUILD, err));
	append(series->build, build);
	if (is_hex(series->build))
		for (char *c = series->build; *c; c++)
			*c = (char)tolower((unsigned char)*c);
	return CTXPROF_OK;
}

/* Cuts `rest` at the first `separator` and returns what stood before it. */
static struct ctxprof_span cut(struct ctxprof_span *rest, char separator)
{
	const char *found = memchr(rest->text, separator, rest->length);
	const struct ctxprof_span head = { rest->text,
					   found ? (size_t)(found - rest->text)
						 : rest->length };
	const size_t used = head.length + (found != NULL);

	*rest = (struct ctxprof_span){ rest->text + used, rest->length - used };
	return ctxprof_span_trim(head);
}

bool ctxprof_labels_next(const char **rest, struct ctxprof_span *key,
			 struct ctxprof_span *value)
{
	struct ctxprof_span labels = ctxprof_span_of(*rest);

	if (!labels.length)
		return false;
	*value = cut(&labels, ',');
	*key = cut(value, '=');
	*rest = labels.text;
	return true;
}

static int compare_spans(struct ctxprof_span a, struct ctxprof_span b)
{
	return memcmp(a.text, b.text, a.length < b.length ? a.length : b.length)
		       ?: CTXPROF_COMPARE(a.length, b.length);
}

static char *append_label(char *to, struct ctxprof_span key,
			  struct ctxprof_span value)
{
	to = append(append(to, key), ctxprof_span_of("="));
	return append(append(to, value), ctxprof_span_of(","));
}

static enum ctxprof_status set_label(struct ctxprof_series *series,
				     struct ctxprof_span key,
				     struct ctxprof_span value,
				     struct ctxprof_error *err)
{
	char text[2 * sizeof(series->labels) + 2], *end = text;
	struct ctxprof_span old_key, old_value, labels;
	const char *rest = series->labels;
	bool placed = false;
	int count = 1;

	while (ctxprof_labels_next(&rest, &old_key, &old_value)) {
		const int order = compare_spans(key, old_key);

		if (order <= 0 && !placed) {
			end = append_label(end, key, value);
			placed = true;
		}
		if (order) {
			end = append_label(end, old_key, old_value);
			count++;
		}
	}
	if (!placed)
		end = append_label(end, key, value);
	if (count > CTXPROF_MAX_LABELS)
		return ctxprof_fail(err, CTXPROF_LIMIT,
				    "more labels than the limit of %d",
				    CTXPROF_MAX_LABELS);
	labels = (struct ctxprof_span){ text, (size_t)(end - text) - 1 };
	CTXPROF_TRY(check_text("the label list", labels, CTXPROF_MAX_LABEL_TEXT,
			       err));
	append(series->labels, labels);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_series_add_labels(struct ctxprof_series *series,
					      struct ctxprof_span labels,
					      struct ctxprof_error *err)
{
	CTXPROF_TRY(check_text("the label list", labels, CTXPROF_MAX_LABEL_TEXT,
			       err));
	while (labels.length) {
		const struct ctxprof_span label = cut(&labels, ',');
		struct ctxprof_span value = label;
		const struct ctxprof_span key = cut(&value, '=');

		if (!label.length)
			continue;
		if (!key.length || key.length == label.length)
			return ctxprof_fail(err, CTXPROF_CORRUPT,
					    "the label '%.*s' is not KEY=VALUE",
					    (int)label.length, label.text);
		CTXPROF_TRY(
			set_label(series, key, ctxprof_span_trim(value), err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_series_override(struct ctxprof_series *series,
					    const struct ctxprof_series *given,
					    struct ctxprof_error *err)
{
	if (*given->service)
		append(series->service, ctxprof_span_of(given->service));
	if (*given->build)
		append(series->build, ctxprof_span_of(given->build));
	return ctxprof_series_add_labels(series, ctxprof_span_of(given->labels),
					 err);
}

int ctxprof_series_compare(const struct ctxprof_series *a,
			   const struct ctxprof_series *b)
{
	int order = strcmp(a->service, b->service);

	order = order ?: strcmp(a->build, b->build);
	order = order ?: CTXPROF_COMPARE(a->kind, b->kind);
	order = order ?: strcmp(a->labels, b->labels);
	return order ?: memcmp(&a->origin, &b->origin, sizeof(a->origin));
}

static bool has_label(const char *labels, struct ctxprof_span key,
		      struct ctxprof_span value)
{
	struct ctxprof_span its_key, its_value;

	while (ctxprof_labels_next(&labels, &its_key, &its_value))
		if (!compare_spans(key, its_key))
			return !compare_spans(value, its_value);
	return false;
}

static bool build_matches(const char *build, const char *wanted)
{
	const size_t length = strlen(wanted);
	const bool abbreviates = length >= 4 && strlen(build) >= 16 &&
				 is_hex(build) &&
				 !strncmp(build, wanted, length);

	return !length || abbreviates ||
	       !strcmp(*build ? build : CTXPROF_NO_BUILD, wanted);
}

bool ctxprof_series_matches(const struct ctxprof_series *series,
			    const struct ctxprof_series *wanted)
{
	const char *rest = wanted->labels;
	struct ctxprof_span key, value;

	if (*wanted->service && strcmp(series->service, wanted->service))
		return false;
	while (ctxprof_labels_next(&rest, &key, &value))
		if (!has_label(series->labels, key, value))
			return false;
	return build_matches(series->build, wanted->build);
}

void ctxprof_stats_add(struct ctxprof_stats *stats,
		       const struct ctxprof_stats *from)
{
	if (from->profiles && (!stats->profiles || from->first < stats->first))
		stats->first = from->first;
	if (from->last > stats->last)
		stats->last = from->last;
	stats->profiles = ctxprof_count_add(stats->profiles, from->profiles);
	stats->folded = ctxprof_count_add(stats->folded, from->folded);
	stats->spilled = ctxprof_count_add(stats->spilled, from->spilled);
	stats->saturated |= from->saturated;
}
