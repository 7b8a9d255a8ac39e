/* JSON that streams, so that an answer's size costs no memory. */
#ifndef BASE_CLI_JSON_H
#define BASE_CLI_JSON_H

#include "base/text.h"

#include <stdio.h>

/* Set `out` and zero the rest. */
struct json_writer {
	FILE *out;
	bool follows; /* the next value needs a comma before it */
	bool failed;

	/* If it has a key, the first member of the next object that is begun.
	 */
	struct {
		const char *key;
		uint64_t count;
	} preface;

	struct json_object *string;
	struct buffer repaired;
};

/*
 * Each of these writes one value: a member named `key`, or with a NULL key an
 * element of an array or the whole document.
 */
void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* Bytes that are not UTF-8 become U+FFFD. A NULL text gives null. */
void json_put_span(struct json_writer *json, const char *key, struct span text);
void json_put_text(struct json_writer *json, const char *key, const char *text);

void json_put_null(struct json_writer *json, const char *key);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_real(struct json_writer *json, const char *key, double value);
void json_put_count(struct json_writer *json, const char *key, uint64_t count);
void json_put_counts(struct json_writer *json, const char *key,
		     const uint64_t *counts, size_t length);

/* A GUID or hash, as a string: many readers round numbers to 53 bits. */
void json_put_hex(struct json_writer *json, const char *key, uint64_t value);

/* As "2027-01-02T15:04:05Z", or null for 0. */
void json_put_time(struct json_writer *json, const char *key, uint64_t time);

/* For a member whose name is data: write it, then a value with a NULL key. */
void json_put_key(struct json_writer *json, struct span key);

/* End the line and release the writer. Fails if memory ran out on the way. */
enum ctxprof_status json_finish(struct json_writer *json,
				struct ctxprof_error *err);

#endif
