#include "query/json.h"

#include <inttypes.h>
#include <json-c/json_object.h>
#include <unistr.h>

/* An answer is mostly short pieces, which a call apiece would dominate. */
static void put(struct ctxprof_json *json, const char *text)
{
	while (*text)
		putc_unlocked(*text++, json->out);
}

static void begin_value(struct ctxprof_json *json, const char *key)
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

static void open_with(struct ctxprof_json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->follows = false;
}

static void close_with(struct ctxprof_json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->follows = true;
}

void ctxprof_json_object(struct ctxprof_json *json, const char *key)
{
	open_with(json, key, '{');
}

void ctxprof_json_end_object(struct ctxprof_json *json)
{
	close_with(json, '}');
}

void ctxprof_json_array(struct ctxprof_json *json, const char *key)
{
	open_with(json, key, '[');
}

void ctxprof_json_end_array(struct ctxprof_json *json)
{
	close_with(json, ']');
}

static void put_utf8(struct ctxprof_buffer *out, struct ctxprof_span text)
{
	const uint8_t *from = (const uint8_t *)text.text;
	const uint8_t *end = from + text.length, *bad;

	for (; (bad = u8_check(from, (size_t)(end - from))); from = bad + 1) {
		ctxprof_put(out, from, (size_t)(bad - from));
		ctxprof_put(out, "\xef\xbf\xbd", 3);
	}
	ctxprof_put(out, from, (size_t)(end - from));
}

/* NULL when memory is out. */
static const char *quote(struct ctxprof_json *json, struct ctxprof_span text)
{
	struct ctxprof_buffer *repaired = &json->repaired;

	if (!text.length)
		return "\"\"";
	ctxprof_buffer_clear(repaired);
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

void ctxprof_json_span(struct ctxprof_json *json, const char *key,
		       struct ctxprof_span text)
{
	const char *quoted = text.text ? quote(json, text) : "null";

	begin_value(json, key);
	if (quoted)
		fputs_unlocked(quoted, json->out);
	else
		json->failed = true;
}

void ctxprof_json_text(struct ctxprof_json *json, const char *key,
		       const char *text)
{
	ctxprof_json_span(
		json, key,
		(struct ctxprof_span){ text, text ? strlen(text) : 0 });
}

void ctxprof_json_null(struct ctxprof_json *json, const char *key)
{
	ctxprof_json_text(json, key, NULL);
}

void ctxprof_json_bool(struct ctxprof_json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->out);
}

void ctxprof_json_real(struct ctxprof_json *json, const char *key, double value)
{
	begin_value(json, key);
	fprintf(json->out, "%.10g", value);
}

void ctxprof_json_count(struct ctxprof_json *json, const char *key,
			uint64_t count)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRIu64, count);
}

void ctxprof_json_counts(struct ctxprof_json *json, const char *key,
			 const uint64_t *counts, size_t length)
{
	ctxprof_json_array(json, key);
	for (size_t i = 0; i < length; i++)
		ctxprof_json_count(json, NULL, counts[i]);
	ctxprof_json_end_array(json);
}

void ctxprof_json_hex(struct ctxprof_json *json, const char *key,
		      uint64_t value)
{
	char digits[2 * sizeof(value) + 1];

	value = htobe64(value);
	begin_value(json, key);
	put(json, "\"0x");
	put(json, ctxprof_format_hex(digits, &value, sizeof(value)));
	put(json, "\"");
}

void ctxprof_json_time(struct ctxprof_json *json, const char *key,
		       uint64_t time)
{
	char text[CTXPROF_TIME_TEXT];

	ctxprof_json_text(json, key,
			  time ? ctxprof_format_time(text, time) : NULL);
}

void ctxprof_json_key(struct ctxprof_json *json, struct ctxprof_span key)
{
	ctxprof_json_span(json, NULL, key);
	fputs(": ", json->out);
	json->follows = false;
}

enum ctxprof_status ctxprof_json_finish(struct ctxprof_json *json,
					struct ctxprof_error *err)
{
	if (json->follows)
		fputc('\n', json->out);
	json_object_put(json->string);
	ctxprof_buffer_release(&json->repaired);
	return json->failed ? ctxprof_fail_nomem(err) : CTXPROF_OK;
}
