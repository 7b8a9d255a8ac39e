/* The identity of a profile or of a store: a UUID. */
#ifndef BASE_ID_H
#define BASE_ID_H

#include "base/text.h"

/* All zeros means that there is none. */
struct id {
	uint8_t bytes[16];
};

/* A new id that starts with the present time (UUID version 7). */
void id_new(struct id *id);
void id_set_time(struct id *id, uint64_t time);

/* The random part of a new id: for a unique name or a jitter, not a secret. */
uint32_t id_random(void);

/* The id that stands for a key which a client chose (UUID version 8). */
void id_derive(struct id *id, const void *key, size_t size);

/* When a version 7 id was made; 0 for any other. */
uint64_t id_time(const struct id *id);

static inline bool id_is_set(const struct id *id)
{
	return load64(id->bytes) || load64(id->bytes + 8);
}

static inline bool id_same(const struct id *a, const struct id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* 32 hex digits. Parsing also takes hyphens among them. */
#define ID_TEXT 33
const char *id_format(char text[ID_TEXT], const struct id *id);
bool id_parse(struct span span, struct id *id);

#endif
