/*
 * What an agent and a merge server say to each other, over HTTP and NATS alike:
 * the parameters of an upload, and its receipt. See ctxprof-http(7).
 */
#ifndef INGEST_PROTOCOL_H
#define INGEST_PROTOCOL_H

#include "store/merge.h"

/* What goes with a profile's bytes. All of it is optional. */
struct ingest_upload {
	struct id id;
	struct series series;
	char name[256];
	uint64_t time, weight;
	bool force;
};

/* Keeps the end of a name that is too long. */
void ingest_upload_set_name(struct ingest_upload *upload, const char *name);

/* Take the id that an idempotency key is, or else the one it stands for. */
void ingest_upload_set_key(struct ingest_upload *upload, const char *key);

/* Set one parameter. Fails with CTXPROF_USAGE. */
enum ctxprof_status ingest_upload_set(struct ingest_upload *upload,
				      const char *name, const char *value,
				      struct ctxprof_error *err);

/* All but the id as a query string, to be freed; NULL without memory. */
char *ingest_upload_encode(const struct ingest_upload *upload);
enum ctxprof_status ingest_upload_decode(struct ingest_upload *upload,
					 const char *query,
					 struct ctxprof_error *err);

/* These give JSON, to be freed; NULL without memory. */
char *ingest_problem_encode(const char *code, const char *message);
char *ingest_receipt_encode(const struct merge_receipt *receipt);

/* The same for one that is merged or a duplicate, without allocating. */
#define INGEST_PLAIN_RECEIPT 96
void ingest_receipt_format(char text[INGEST_PLAIN_RECEIPT],
			   const struct merge_receipt *receipt);

/*
 * Read what either of those wrote; `why` gets the error, if any. A mere problem
 * gives OUTCOME_DEFERRED. So does what is not ours, such as a proxy's page, for
 * which the result is false.
 */
bool ingest_receipt_decode(struct bytes json, enum merge_outcome *outcome,
			   struct ctxprof_error *why);

const char *ingest_outcome_name(enum merge_outcome outcome);

/* The answers of POST /v1/sources/MODULE. */
#define INGEST_MAP_STORED "{\"stored\":true}\n"
#define INGEST_MAP_MISSING "{\"stored\":false}\n"

#endif
