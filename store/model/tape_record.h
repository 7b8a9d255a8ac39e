/*
 * A node outside memory: the fields below, and then its cells, each in as many
 * bytes as the largest needs.
 */
#ifndef STORE_MODEL_TAPE_RECORD_H
#define STORE_MODEL_TAPE_RECORD_H

#include "store/model/profile.h"

struct tape_record {
	uint64_t target;
	uint32_t site;
	uint32_t depth;
	uint32_t width; /* its number of cells */
	uint8_t kind;
	uint8_t cell_size;
} __attribute__((packed));

/* Cells move as whole words, which may reach this far past a record. */
#define TAPE_RECORD_SLACK 8

static inline size_t tape_record_size(const struct tape_record *record)
{
	return sizeof(*record) + (size_t)record->width * record->cell_size;
}

static inline bool tape_record_put(struct buffer *to, const struct node *node,
				   uint32_t depth, const uint64_t *cells,
				   uint32_t width)
{
	uint64_t bits = 1;
	size_t size;
	uint8_t *at;

	for (uint32_t i = 0; i < width; i++)
		bits |= cells[i];
	size = 8 - (size_t)__builtin_clzll(bits) / 8;
	at = buffer_extend(to, sizeof(struct tape_record) + width * size +
				       TAPE_RECORD_SLACK);
	if (!at)
		return false;
	*(struct tape_record *)at = (struct tape_record){
		node->target, node->site,	   depth,
		width,	      (uint8_t)node->kind, (uint8_t)size
	};
	at += sizeof(struct tape_record);
	for (uint32_t i = 0; i < width; i++)
		store64(at + i * size, cells[i]);
	to->size -= TAPE_RECORD_SLACK;
	return true;
}

static inline void tape_record_cells(const struct tape_record *record,
				     uint64_t *cells)
{
	const size_t size = record->cell_size, width = record->width;
	const uint64_t mask = UINT64_MAX >> (64 - 8 * size);
	const uint8_t *at = (const uint8_t *)(record + 1);

	for (size_t i = 0; i < width; i++)
		cells[i] = load64(at + i * size) & mask;
}

#endif
