#include "ingest/server/protocol.h"

#include "query/cli/option.h"
#include "query/json.h"
#include "store/base/clock.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>

void ctxprof_upload_set_name(struct ctxprof_upload *upload, const char *name)
{
	const size_t size = strlen(name) + 1;
	const size_t kept =
		size < sizeof(upload->name) ? size : sizeof(upload->name);

	memcpy(upload->name, name + size - kept, kept);
}

void ctxprof_upload_set_key(struct ctxprof_upload *upload, const char *key)
{
	struct ctxprof_span span = ctxprof_span_trim(ctxprof_span_of(key));

	/* The header's draft standard has its value in quotes. */
	if (span.length >= 2 && *span.text == '"' &&
	    span.text[span.length - 1] == '"')
		span = (struct ctxprof_span){ span.text + 1, span.length - 2 };
	if (span.length && (!ctxprof_id_parse(span, &upload->id) ||
			    !ctxprof_id_is_set(&upload->id)))
		ctxprof_id_derive(&upload->id, span.text, span.length);
}

static enum ctxprof_status parse_name(void *upload, const char *text,
				      struct ctxprof_error *err)
{
	(void)err;
	ctxprof_upload_set_name(upload, text);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_upload_set(struct ctxprof_upload *upload,
				       const char *name, const char *value,
				       struct ctxprof_error *err)
{
	static const struct ctxprof_option options[] = {
		{ "name", .parse = parse_name },
		{ "time", .parse = ctxprof_option_time,
		  .offset = offsetof(struct ctxprof_upload, time) },
		{ "weight", .parse = ctxprof_option_positive,
		  .offset = offsetof(struct ctxprof_upload, weight) },
		{ "force", .parse = ctxprof_option_flag,
		  .offset = offsetof(struct ctxprof_upload, force) },
		{ 0 },
	};
	static const struct ctxprof_option_group groups[] = {
		{ ctxprof_series_options,
		  offsetof(struct ctxprof_upload, series) },
		{ options, 0 },
		{ 0 },
	};

	return ctxprof_option_set(groups, upload, name, value, false, err);
}

static void put_parameter(struct ctxprof_buffer *query, const char *name,
			  const char *value)
{
	char *escaped;

	if (!*value)
		return;
	escaped = curl_easy_escape(NULL, value, 0);
	if (!escaped) {
		query->failed = true;
		return;
	}
	if (query->size)
		ctxprof_put(query, "&", 1);
	ctxprof_put(query, name, strlen(name));
	ctxprof_put(query, "=", 1);
	ctxprof_put(query, escaped, strlen(escaped));
	curl_free(escaped);
}

char *ctxprof_upload_encode(const struct ctxprof_upload *upload)
{
	struct ctxprof_buffer query = { 0 };
	char time[24] = "", weight[24] = "";

	if (upload->time)
		(void)snprintf(time, sizeof(time), "@%" PRIu64,
			       upload->time / CTXPROF_SECOND);
	if (upload->weight)
		(void)snprintf(weight, sizeof(weight), "%" PRIu64,
			       upload->weight);
	put_parameter(&query, "service", upload->series.service);
	put_parameter(&query, "build", upload->series.build);
	put_parameter(&query, "label", upload->series.labels);
	put_parameter(&query, "name", upload->name);
	put_parameter(&query, "time", time);
	put_parameter(&query, "weight", weight);
	put_parameter(&query, "force", upload->force ? "1" : "");
	ctxprof_put(&query, "", 1);
	if (query.failed)
		ctxprof_buffer_release(&query);
	return (char *)query.data;
}

enum ctxprof_status ctxprof_upload_decode(struct ctxprof_upload *upload,
					  const char *query,
					  struct ctxprof_error *err)
{
	char *copy = strdup(query), *rest = copy, *value;
	enum ctxprof_status status = CTXPROF_OK;

	if (!copy)
		return ctxprof_fail_nomem(err);
	while (!status && (value = strsep(&rest, "&"))) {
		const char *name = strsep(&value, "=");

		if (value)
			MHD_http_unescape(value);
		if (*name)
			status = ctxprof_upload_set(upload, name, value, err);
	}
	free(copy);
	return status;
}

const char *ctxprof_outcome_name(enum ctxprof_outcome outcome)
{
	static const char *const names[] = {
		[CTXPROF_MERGED] = "merged",
		[CTXPROF_DUPLICATE] = "duplicate",
		[CTXPROF_REJECTED] = "rejected",
		[CTXPROF_DEFERRED] = "deferred",
	};

	return names[outcome];
}

static char *encode(const struct ctxprof_receipt *receipt, const char *code,
		    const char *message)
{
	char *text = NULL, id[CTXPROF_ID_TEXT];
	size_t size;
	struct ctxprof_json json = { .out = open_memstream(&text, &size) };
	struct ctxprof_error err;
	bool failed;

	if (!json.out)
		return NULL;
	ctxprof_json_object(&json, NULL);
	if (receipt) {
		ctxprof_json_text(&json, "outcome",
				  ctxprof_outcome_name(receipt->outcome));
		ctxprof_json_text(&json, "id",
				  ctxprof_id_is_set(&receipt->id)
					  ? ctxprof_id_format(id, &receipt->id)
					  : NULL);
		if (receipt->saturated)
			ctxprof_json_bool(&json, "saturated", true);
	}
	if (code) {
		ctxprof_json_object(&json, "error");
		ctxprof_json_text(&json, "code", code);
		ctxprof_json_text(&json, "message", message);
		ctxprof_json_end_object(&json);
	}
	ctxprof_json_end_object(&json);
	failed = ctxprof_json_finish(&json, &err) || ferror(json.out);
	if (fclose(json.out) || failed) {
		free(text);
		return NULL;
	}
	return text;
}

char *ctxprof_problem_encode(const char *code, const char *message)
{
	return encode(NULL, code, message);
}

char *ctxprof_receipt_encode(const struct ctxprof_receipt *receipt)
{
	if (receipt->outcome < CTXPROF_REJECTED)
		return encode(receipt, NULL, NULL);
	return encode(receipt, ctxprof_status_name(receipt->error->status),
		      receipt->error->message);
}

static const char *member(struct json_object *root, const char *pointer,
			  const char *otherwise)
{
	struct json_object *found;

	if (!root || json_pointer_get(root, pointer, &found) ||
	    !json_object_is_type(found, json_type_string))
		return otherwise;
	return json_object_get_string(found);
}

enum ctxprof_outcome ctxprof_receipt_decode(struct ctxprof_bytes json,
					    struct ctxprof_error *why)
{
	struct json_tokener *parser = json_tokener_new();
	struct json_object *root = NULL;
	enum ctxprof_outcome outcome = CTXPROF_MERGED;
	const char *name, *code;

	if (parser && json.size && json.size < INT_MAX)
		root = json_tokener_parse_ex(parser, (const char *)json.data,
					     (int)json.size);
	name = member(root, "/outcome", "");
	while (outcome < CTXPROF_DEFERRED &&
	       strcmp(name, ctxprof_outcome_name(outcome)))
		outcome++;

	ctxprof_error_set(
		why,
		outcome == CTXPROF_REJECTED ? CTXPROF_CORRUPT : CTXPROF_BUSY,
		"%s",
		member(root, "/error/message", "the answer is no receipt"));
	code = member(root, "/error/code", "");
	for (enum ctxprof_status s = CTXPROF_NOMEM; s <= CTXPROF_STALE; s++)
		if (!strcmp(code, ctxprof_status_name(s)))
			why->status = s;

	json_object_put(root);
	if (parser)
		json_tokener_free(parser);
	return outcome;
}
