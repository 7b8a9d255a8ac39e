#include "store/model/series.h"

#include <xxhash.h>

#include "base/array.h"
#include "store/model/count.h"

#include <ctype.h>

static enum ctxprof_status check_text(const char *what, struct span text,
				      size_t limit, struct ctxprof_error *err)
{
	if (text.length > limit)
		return fail(err, CTXPROF_LIMIT,
			    "%s has %zu bytes; the limit is %zu", what,
			    text.length, limit);
	for (size_t i = 0; i < text.length; i++)
		if (iscntrl((unsigned char)text.text[i]))
			return fail(err, CTXPROF_CORRUPT,
				    "%s holds a control character", what);
	return CTXPROF_OK;
}

static char *append(char *to, struct span text)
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

enum ctxprof_status series_set_service(struct series *series,
				       struct span service,
				       struct ctxprof_error *err)
{
	TRY(check_text("the service", service, MAX_SERVICE, err));
	append(series->service, service);
	return CTXPROF_OK;
}

enum ctxprof_status series_set_build(struct series *series, struct span build,
				     struct ctxprof_error *err)
{
	TRY(check_text("the build", build, MAX_BUILD, err));
	append(series->build, build);
	if (is_hex(series->build))
		for (char *c = series->build; *c; c++)
			*c = (char)tolower((unsigned char)*c);
	return CTXPROF_OK;
}

/* Cuts `rest` at the first `separator` and returns what stood before it. */
static struct span cut(struct span *rest, char separator)
{
	const char *found = memchr(rest->text, separator, rest->length);
	const struct span head = { rest->text,
				   found ? (size_t)(found - rest->text)
					 : rest->length };
	const size_t used = head.length + (found != NULL);

	*rest = (struct span){ rest->text + used, rest->length - used };
	return span_trim(head);
}

bool labels_next(const char **rest, struct span *key, struct span *value)
{
	struct span labels = span_of(*rest);

	if (!labels.length)
		return false;
	*value = cut(&labels, ',');
	*key = cut(value, '=');
	*rest = labels.text;
	return true;
}

static int compare_spans(struct span a, struct span b)
{
	return memcmp(a.text, b.text, a.length < b.length ? a.length : b.length)
		       ?: COMPARE(a.length, b.length);
}

static char *append_label(char *to, struct span key, struct span value)
{
	to = append(append(to, key), span_of("="));
	return append(append(to, value), span_of(","));
}

static enum ctxprof_status set_label(struct series *series, struct span key,
				     struct span value,
				     struct ctxprof_error *err)
{
	char text[2 * sizeof(series->labels) + 2], *end = text;
	struct span old_key, old_value, labels;
	const char *rest = series->labels;
	bool placed = false;
	int count = 1;

	while (labels_next(&rest, &old_key, &old_value)) {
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
	if (count > MAX_LABELS)
		return fail(err, CTXPROF_LIMIT,
			    "more labels than the limit of %d", MAX_LABELS);
	labels = (struct span){ text, (size_t)(end - text) - 1 };
	TRY(check_text("the label list", labels, MAX_LABEL_TEXT, err));
	append(series->labels, labels);
	return CTXPROF_OK;
}

enum ctxprof_status series_add_labels(struct series *series, struct span labels,
				      struct ctxprof_error *err)
{
	TRY(check_text("the label list", labels, MAX_LABEL_TEXT, err));
	while (labels.length) {
		const struct span label = cut(&labels, ',');
		struct span value = label;
		const struct span key = cut(&value, '=');

		if (!label.length)
			continue;
		if (!key.length || key.length == label.length)
			return fail(err, CTXPROF_CORRUPT,
				    "the label '%.*s' is not KEY=VALUE",
				    (int)label.length, label.text);
		TRY(set_label(series, key, span_trim(value), err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status series_override(struct series *series,
				    const struct series *given,
				    struct ctxprof_error *err)
{
	if (*given->service)
		append(series->service, span_of(given->service));
	if (*given->build)
		append(series->build, span_of(given->build));
	return series_add_labels(series, span_of(given->labels), err);
}

int series_compare_names(const struct series *a, const struct series *b)
{
	int order = strcmp(a->service, b->service);

	order = order ?: strcmp(a->build, b->build);
	order = order ?: COMPARE(a->kind, b->kind);
	return order ?: strcmp(a->labels, b->labels);
}

int series_compare(const struct series *a, const struct series *b)
{
	return series_compare_names(a, b)
		       ?: memcmp(&a->origin, &b->origin, sizeof(a->origin));
}

uint64_t series_hash(const struct series *series)
{
	const char *const texts[] = { series->service, series->build,
				      series->labels };
	uint64_t hash = XXH3_64bits_withSeed(
		&series->origin, sizeof(series->origin), series->kind);

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		hash = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), hash);
	return hash;
}

static bool has_label(const char *labels, struct span key, struct span value)
{
	struct span its_key, its_value;

	while (labels_next(&labels, &its_key, &its_value))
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
	       !strcmp(*build ? build : NO_BUILD, wanted);
}

bool series_matches(const struct series *series, const struct series *wanted)
{
	const char *rest = wanted->labels;
	struct span key, value;

	if (*wanted->service && strcmp(series->service, wanted->service))
		return false;
	while (labels_next(&rest, &key, &value))
		if (!has_label(series->labels, key, value))
			return false;
	return build_matches(series->build, wanted->build);
}

void stats_add(struct stats *stats, const struct stats *from)
{
	if (from->profiles && (!stats->profiles || from->first < stats->first))
		stats->first = from->first;
	if (from->last > stats->last)
		stats->last = from->last;
	stats->profiles = count_add(stats->profiles, from->profiles);
	stats->folded = count_add(stats->folded, from->folded);
	stats->samples = count_add(stats->samples, from->samples);
	stats->spilled = count_add(stats->spilled, from->spilled);
	stats->saturated |= from->saturated;
}
