/*
 * What an agent and a merge server say to each other, over HTTP and NATS alike:
 * the parameters of an upload, and its receipt. See ctxprof-http(7).
 */
#ifndef INGEST_SERVER_PROTOCOL_H
#define INGEST_SERVER_PROTOCOL_H

#include "store/merge.h"

/* What goes with a profile's bytes. All of it is optional. */
struct ctxprof_upload {
	struct ctxprof_id id;
	struct ctxprof_series series;
	char name[256];
	uint64_t time, weight;
	bool force;
};

/* Keeps the end of a name that is too long. */
void ctxprof_upload_set_name(struct ctxprof_upload *upload, const char *name);

/* Take the id that an idempotency key is, or else the one it stands for. */
void ctxprof_upload_set_key(struct ctxprof_upload *upload, const char *key);

/* Set one parameter. Fails with CTXPROF_USAGE. */
enum ctxprof_status ctxprof_upload_set(struct ctxprof_upload *upload,
				       const char *name, const char *value,
				       struct ctxprof_error *err);

/* All but the id as a query string, to be freed; NULL without memory. */
char *ctxprof_upload_encode(const struct ctxprof_upload *upload);
enum ctxprof_status ctxprof_upload_decode(struct ctxprof_upload *upload,
					  const char *query,
					  struct ctxprof_error *err);

/* These give JSON, to be freed; NULL without memory. */
char *ctxprof_problem_encode(const char *code, const char *message);
char *ctxprof_receipt_encode(const struct ctxprof_receipt *receipt);

/*
 * Read what either of those wrote; `why` gets the error, if any. Whatever is
 * not a receipt, such as a proxy's page, gives CTXPROF_DEFERRED.
 */
enum ctxprof_outcome ctxprof_receipt_decode(struct ctxprof_bytes json,
					    struct ctxprof_error *why);

const char *ctxprof_outcome_name(enum ctxprof_outcome outcome);

#endif
