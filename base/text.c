#include "base/text.h"

#include "base/clock.h"

#include <ctype.h>
#include <strings.h>

enum ctxprof_status lines_init(struct lines *lines, struct bytes bytes,
			       struct ctxprof_error *err)
{
	struct span rest = { (const char *)bytes.data, bytes.size };

	if (rest.length >= 2 && (!memcmp(rest.text, "\xff\xfe", 2) ||
				 !memcmp(rest.text, "\xfe\xff", 2)))
		return fail(err, CTXPROF_UNSUPPORTED,
			    "the text is UTF-16; save it as UTF-8");
	if (rest.length >= 3 && !memcmp(rest.text, "\xef\xbb\xbf", 3))
		rest = (struct span){ rest.text + 3, rest.length - 3 };
	*lines = (struct lines){ .rest = rest };
	return CTXPROF_OK;
}

bool lines_next(struct lines *lines, struct span *line)
{
	struct span *rest = &lines->rest;

	while (rest->length) {
		size_t length = 0, used;

		while (length < rest->length && rest->text[length] != '\n' &&
		       rest->text[length] != '\r')
			length++;
		used = length + (length < rest->length);
		if (used < rest->length && rest->text[length] == '\r' &&
		    rest->text[used] == '\n')
			used++;
		*line = span_trim((struct span){ rest->text, length });
		rest->text += used;
		rest->length -= used;
		lines->number++;
		if (line->length)
			return true;
	}
	return false;
}

struct span span_trim(struct span span)
{
	while (span.length && isspace((unsigned char)*span.text)) {
		span.text++;
		span.length--;
	}
	while (span.length &&
	       isspace((unsigned char)span.text[span.length - 1]))
		span.length--;
	return span;
}

/* strtoull needs a terminator, and takes signs and spaces. */
bool parse_u64(struct span span, uint64_t *value)
{
	const bool hex = span.length > 2 && span.text[0] == '0' &&
			 (span.text[1] | 0x20) == 'x';
	const unsigned base = hex ? 16 : 10;
	uint64_t sum = 0;

	for (size_t i = hex ? 2 : 0; i < span.length; i++) {
		const unsigned digit = hex_digit(span.text[i]);

		if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*value = sum;
	return span.length > 0;
}

static bool parse_date(const char *text, uint64_t *seconds)
{
	struct tm fields = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &fields);
	const int day = fields.tm_mday;
	long offset;
	time_t time;

	if (rest && *rest && strchr("Tt ", *rest))
		rest = strptime(rest + 1, "%H:%M", &fields);
	if (rest && *rest == ':')
		rest = strptime(rest + 1, "%S", &fields);
	if (rest && *rest)
		rest = strptime(*rest == 'z' && !rest[1] ? "Z" : rest, "%z",
				&fields);
	if (!rest || *rest)
		return false;
	offset = fields.tm_gmtoff;
	time = timegm(&fields) - offset;
	*seconds = (uint64_t)time;
	return time >= 0 && fields.tm_mday == day; /* not February 30 */
}

bool parse_time(const char *text, uint64_t *time)
{
	const uint64_t now = clock_now();
	uint64_t amount = 0;

	/* A bare number is more likely a year or a Unix time than an age. */
	if (parse_count(text, &amount) && amount)
		return false;
	if (!strcasecmp(text, "now") || parse_duration(text, &amount)) {
		*time = amount < now ? now - amount : 0;
		return true;
	}
	return (*text == '@' ? parse_u64(span_of(text + 1), &amount)
			     : parse_date(text, &amount)) &&
	       !__builtin_mul_overflow(amount, SECOND, time);
}

const char *format_time(char text[TIME_TEXT], uint64_t time)
{
	const time_t seconds = (time_t)(time / SECOND);
	struct tm fields;

	(void)strftime(text, TIME_TEXT, "%FT%TZ", gmtime_r(&seconds, &fields));
	return text;
}
