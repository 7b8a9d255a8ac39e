#include "base/cli/json.h"

#include <inttypes.h>
#include <json-c/json_object.h>
#include <unistr.h>

/* An answer is mostly short pieces, which a call apiece would dominate. */
static void put(struct json_writer *json, const char *text)
{
	while (*text)
		putc_unlocked(*text++, json->out);
}

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->follows)
		put(json, ", ");
	if (key) {
		put(json, "\"");
		put(json, key);
		put(json, "\": ");
	}
	json->follows = true;
}

static void open_with(struct json_writer *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->follows = false;
}

static void close_with(struct json_writer *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->follows = true;
}

void json_begin_object(struct json_writer *json, const char *key)
{
	open_with(json, key, '{');
	if (json->preface.key)
		json_put_count(json, json->preface.key, json->preface.count);
	json->preface.key = NULL;
}

void json_end_object(struct json_writer *json)
{
	close_with(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
	open_with(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
	close_with(json, ']');
}

static void put_utf8(struct buffer *out, struct span text)
{
	const uint8_t *from = (const uint8_t *)text.text;
	const uint8_t *end = from + text.length, *bad;

	for (; (bad = u8_check(from, (size_t)(end - from))); from = bad + 1) {
		buffer_put(out, from, (size_t)(bad - from));
		buffer_put(out, "\xef\xbf\xbd", 3);
	}
	buffer_put(out, from, (size_t)(end - from));
}

/* NULL when memory is out. */
static const char *quote(struct json_writer *json, struct span text)
{
	struct buffer *repaired = &json->repaired;

	if (!text.length)
		return "\"\"";
	buffer_clear(repaired);
	put_utf8(repaired, text);
	if (!json->string)
		json->string = json_object_new_string("");
	if (repaired->failed || !json->string ||
	    !json_object_set_string_len(json->string,
					(const char *)repaired->data,
					(int)repaired->size))
		return NULL;
	return json_object_to_json_string_ext(json->string,
					      JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_put_span(struct json_writer *json, const char *key, struct span text)
{
	const char *quoted = text.text ? quote(json, text) : "null";

	begin_value(json, key);
	if (quoted)
		fputs_unlocked(quoted, json->out);
	else
		json->failed = true;
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
	json_put_span(json, key,
		      (struct span){ text, text ? strlen(text) : 0 });
}

void json_put_null(struct json_writer *json, const char *key)
{
	json_put_text(json, key, NULL);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->out);
}

void json_put_real(struct json_writer *json, const char *key, double value)
{
	begin_value(json, key);
	fprintf(json->out, "%.10g", value);
}

void json_put_count(struct json_writer *json, const char *key, uint64_t count)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRIu64, count);
}

void json_put_counts(struct json_writer *json, const char *key,
		     const uint64_t *counts, size_t length)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < length; i++)
		json_put_count(json, NULL, counts[i]);
	json_end_array(json);
}

void json_put_hex(struct json_writer *json, const char *key, uint64_t value)
{
	char digits[2 * sizeof(value) + 1];

	value = htobe64(value);
	begin_value(json, key);
	put(json, "\"0x");
	put(json, format_hex(digits, &value, sizeof(value)));
	put(json, "\"");
}

void json_put_time(struct json_writer *json, const char *key, uint64_t time)
{
	char text[TIME_TEXT];

	json_put_text(json, key, time ? format_time(text, time) : NULL);
}

void json_put_key(struct json_writer *json, struct span key)
{
	json_put_span(json, NULL, key);
	fputs(": ", json->out);
	json->follows = false;
}

enum ctxprof_status json_finish(struct json_writer *json,
				struct ctxprof_error *err)
{
	if (json->follows)
		fputc('\n', json->out);
	json_object_put(json->string);
	buffer_release(&json->repaired);
	return json->failed ? fail_nomem(err) : CTXPROF_OK;
}
