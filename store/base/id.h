/* The identity of a profile or of a store: a UUID. */
#ifndef STORE_BASE_ID_H
#define STORE_BASE_ID_H

#include "store/base/text.h"

/* All zeros means that there is none. */
struct ctxprof_id {
	uint8_t bytes[16];
};

/* A new id that starts with the present time (UUID version 7). */
void ctxprof_id_new(struct ctxprof_id *id);

/* The id that stands for a key which a client chose (UUID version 8). */
void ctxprof_id_derive(struct ctxprof_id *id, const void *key, size_t size);

/* When a version 7 id was made; 0 for any other. */
uint64_t ctxprof_id_time(const struct ctxprof_id *id);

static inline bool ctxprof_id_is_set(const struct ctxprof_id *id)
{
	return ctxprof_load64(id->bytes) || ctxprof_load64(id->bytes + 8);
}

static inline bool ctxprof_id_same(const struct ctxprof_id *a,
				   const struct ctxprof_id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* 32 hex digits. Parsing also takes hyphens among them. */
#define CTXPROF_ID_TEXT 33
const char *ctxprof_id_format(char text[CTXPROF_ID_TEXT],
			      const struct ctxprof_id *id);
bool ctxprof_id_parse(struct ctxprof_span span, struct ctxprof_id *id);

#endif
