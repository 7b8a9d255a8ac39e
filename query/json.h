/* JSON that streams, so that an answer's size costs no memory. */
#ifndef QUERY_JSON_H
#define QUERY_JSON_H

#include "store/base/text.h"

#include <stdio.h>

/* Set `out` and zero the rest. */
struct ctxprof_json {
	FILE *out;
	bool follows; /* the next value needs a comma before it */
	bool failed;
	struct json_object *string;
	struct ctxprof_buffer repaired;
};

/*
 * Each of these writes one value: a member named `key`, or with a NULL key an
 * element of an array or the whole document.
 */
void ctxprof_json_object(struct ctxprof_json *json, const char *key);
void ctxprof_json_end_object(struct ctxprof_json *json);
void ctxprof_json_array(struct ctxprof_json *json, const char *key);
void ctxprof_json_end_array(struct ctxprof_json *json);

/* Bytes that are not UTF-8 become U+FFFD. A NULL text gives null. */
void ctxprof_json_span(struct ctxprof_json *json, const char *key,
		       struct ctxprof_span text);
void ctxprof_json_text(struct ctxprof_json *json, const char *key,
		       const char *text);

void ctxprof_json_null(struct ctxprof_json *json, const char *key);
void ctxprof_json_bool(struct ctxprof_json *json, const char *key, bool value);
void ctxprof_json_real(struct ctxprof_json *json, const char *key,
		       double value);
void ctxprof_json_count(struct ctxprof_json *json, const char *key,
			uint64_t count);
void ctxprof_json_counts(struct ctxprof_json *json, const char *key,
			 const uint64_t *counts, size_t length);

/* A GUID or hash, as a string: many readers round numbers to 53 bits. */
void ctxprof_json_hex(struct ctxprof_json *json, const char *key,
		      uint64_t value);

/* As "2027-01-02T15:04:05Z", or null for 0. */
void ctxprof_json_time(struct ctxprof_json *json, const char *key,
		       uint64_t time);

/* For a member whose name is data: write it, then a value with a NULL key. */
void ctxprof_json_key(struct ctxprof_json *json, struct ctxprof_span key);

/* End the line and release the writer. Fails if memory ran out on the way. */
enum ctxprof_status ctxprof_json_finish(struct ctxprof_json *json,
					struct ctxprof_error *err);

#endif
