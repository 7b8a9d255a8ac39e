#include "ingest/protocol.h"

#include "base/cli/json.h"
#include "base/cli/option.h"
#include "base/clock.h"
#include "query/series_options.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>

void ingest_upload_set_name(struct ingest_upload *upload, const char *name)
{
	const size_t size = strlen(name) + 1;
	const size_t kept =
		size < sizeof(upload->name) ? size : sizeof(upload->name);

	memcpy(upload->name, name + size - kept, kept);
}

void ingest_upload_set_key(struct ingest_upload *upload, const char *key)
{
	struct span span = span_trim(span_of(key));

	/* The header's draft standard has its value in quotes. */
	if (span.length >= 2 && *span.text == '"' &&
	    span.text[span.length - 1] == '"')
		span = (struct span){ span.text + 1, span.length - 2 };
	if (span.length &&
	    (!id_parse(span, &upload->id) || !id_is_set(&upload->id)))
		id_derive(&upload->id, span.text, span.length);
}

static enum ctxprof_status parse_name(void *upload, const char *text,
				      struct ctxprof_error *err)
{
	(void)err;
	ingest_upload_set_name(upload, text);
	return CTXPROF_OK;
}

enum ctxprof_status ingest_upload_set(struct ingest_upload *upload,
				      const char *name, const char *value,
				      struct ctxprof_error *err)
{
	static const struct cli_option options[] = {
		{ "name", .parse = parse_name },
		{ "time", .parse = cli_option_time,
		  .offset = offsetof(struct ingest_upload, time) },
		{ "weight", .parse = cli_option_positive,
		  .offset = offsetof(struct ingest_upload, weight) },
		{ "force", .parse = cli_option_flag,
		  .offset = offsetof(struct ingest_upload, force) },
		{ 0 },
	};
	static const struct cli_option_group groups[] = {
		{ query_series_options,
		  offsetof(struct ingest_upload, series) },
		{ options, 0 },
		{ 0 },
	};

	return cli_option_set(groups, upload, name, value, false, err);
}

static void put_parameter(struct buffer *query, const char *name,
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
		buffer_put(query, "&", 1);
	buffer_put(query, name, strlen(name));
	buffer_put(query, "=", 1);
	buffer_put(query, escaped, strlen(escaped));
	curl_free(escaped);
}

char *ingest_upload_encode(const struct ingest_upload *upload)
{
	struct buffer query = { 0 };
	char time[24] = "", weight[24] = "";

	if (upload->time)
		(void)snprintf(time, sizeof(time), "@%" PRIu64,
			       upload->time / SECOND);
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
	buffer_put(&query, "", 1);
	if (query.failed)
		buffer_release(&query);
	return (char *)query.data;
}

enum ctxprof_status ingest_upload_decode(struct ingest_upload *upload,
					 const char *query,
					 struct ctxprof_error *err)
{
	char *copy = strdup(query), *rest = copy, *value;
	enum ctxprof_status status = CTXPROF_OK;

	if (!copy)
		return fail_nomem(err);
	while (!status && (value = strsep(&rest, "&"))) {
		const char *name = strsep(&value, "=");

		if (value)
			MHD_http_unescape(value);
		if (*name)
			status = ingest_upload_set(upload, name, value, err);
	}
	free(copy);
	return status;
}

const char *ingest_outcome_name(enum merge_outcome outcome)
{
	static const char *const names[] = {
		[OUTCOME_MERGED] = "merged",
		[OUTCOME_DUPLICATE] = "duplicate",
		[OUTCOME_REJECTED] = "rejected",
		[OUTCOME_DEFERRED] = "deferred",
	};

	return names[outcome];
}

static char *encode(const struct merge_receipt *receipt, const char *code,
		    const char *message)
{
	char *text = NULL, id[ID_TEXT];
	size_t size;
	struct json_writer json = { .out = open_memstream(&text, &size) };
	struct ctxprof_error err;
	bool failed;

	if (!json.out)
		return NULL;
	json_begin_object(&json, NULL);
	if (receipt) {
		json_put_text(&json, "outcome",
			      ingest_outcome_name(receipt->outcome));
		json_put_text(&json, "id",
			      id_is_set(&receipt->id)
				      ? id_format(id, &receipt->id)
				      : NULL);
		if (receipt->saturated)
			json_put_bool(&json, "saturated", true);
	}
	json_begin_object(&json, "error");
	json_put_text(&json, "code", code);
	json_put_text(&json, "message", message);
	json_end_object(&json);
	json_end_object(&json);
	failed = json_finish(&json, &err) || ferror(json.out);
	if (fclose(json.out) || failed) {
		free(text);
		return NULL;
	}
	return text;
}

char *ingest_problem_encode(const char *code, const char *message)
{
	return encode(NULL, code, message);
}

/* Nothing in it needs quoting, and a server writes one for every upload. */
void ingest_receipt_format(char text[INGEST_PLAIN_RECEIPT],
			   const struct merge_receipt *receipt)
{
	char id[ID_TEXT];

	text = stpcpy(text, "{\"outcome\": \"");
	text = stpcpy(text, ingest_outcome_name(receipt->outcome));
	text = stpcpy(text, "\", \"id\": ");
	if (id_is_set(&receipt->id)) {
		text = stpcpy(text, "\"");
		text = stpcpy(text, id_format(id, &receipt->id));
		text = stpcpy(text, "\"");
	} else {
		text = stpcpy(text, "null");
	}
	stpcpy(text, receipt->saturated ? ", \"saturated\": true}\n" : "}\n");
}

char *ingest_receipt_encode(const struct merge_receipt *receipt)
{
	char text[INGEST_PLAIN_RECEIPT];

	if (receipt->outcome >= OUTCOME_REJECTED)
		return encode(receipt, status_name(receipt->error->status),
			      receipt->error->message);
	ingest_receipt_format(text, receipt);
	return strdup(text);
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

bool ingest_receipt_decode(struct bytes json, enum merge_outcome *outcome,
			   struct ctxprof_error *why)
{
	struct json_tokener *parser = json_tokener_new();
	struct json_object *root = NULL;
	const char *name, *code;
	bool ours;

	if (parser && json.size && json.size < INT_MAX)
		root = json_tokener_parse_ex(parser, (const char *)json.data,
					     (int)json.size);
	name = member(root, "/outcome", "");
	code = member(root, "/error/code", "");
	*outcome = OUTCOME_MERGED;
	while (*outcome < OUTCOME_DEFERRED &&
	       strcmp(name, ingest_outcome_name(*outcome)))
		++*outcome;
	ours = *outcome < OUTCOME_REJECTED || *code;
	if (!ours)
		*outcome = OUTCOME_DEFERRED;

	error_set(why,
		  *outcome == OUTCOME_REJECTED ? CTXPROF_CORRUPT : CTXPROF_BUSY,
		  "%s",
		  member(root, "/error/message", "the answer is no receipt"));
	for (enum ctxprof_status s = CTXPROF_NOMEM; s <= CTXPROF_CONFLICT; s++)
		if (!strcmp(code, status_name(s)))
			why->status = s;

	json_object_put(root);
	if (parser)
		json_tokener_free(parser);
	return ours;
}
