/*
 * Rows of 32-bit numbers, packed so that any of them can be read in place. A
 * column keeps its least value once, and in each row just the bits that its
 * range needs:
 *
 *	u16 rows, u16 bits a row, u8 width[columns], u32 least[columns], bits
 */
#ifndef STORE_DB_ROWS_H
#define STORE_DB_ROWS_H

#include "base/bytes.h"

#define DB_MAX_COLUMNS 16
#define DB_BATCH_ROWS 64

/* Rows in memory, by column, so that loops over them become vector code. */
struct db_batch {
	uint32_t columns[DB_MAX_COLUMNS][DB_BATCH_ROWS];
};

static inline void db_batch_set(struct db_batch *batch, uint32_t index,
				const uint32_t *row, unsigned columns)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < columns; i++)
		batch->columns[i][index] = row[i];
}

/* What the size of some rows depends on. A zeroed extent has none. */
struct db_extent {
	uint32_t rows;
	uint32_t least[DB_MAX_COLUMNS], most[DB_MAX_COLUMNS];
};

static inline size_t db_rows_header(unsigned columns)
{
	return 4 + 5 * (size_t)columns;
}

/* Take in the rows of a batch from `first` to just before `end`. */
void db_extent_add(struct db_extent *extent, const struct db_batch *batch,
		   uint32_t first, uint32_t end, unsigned columns);
size_t db_extent_size(const struct db_extent *extent, unsigned columns);

/* Returns the size, and may write 8 bytes more. */
size_t db_rows_pack(const struct db_batch *batches,
		    const struct db_extent *extent, unsigned columns,
		    uint8_t *packed);

/* The size of the rows that `bytes` starts with; 0 if they are malformed. */
size_t db_rows_measure(struct bytes bytes, unsigned columns);

/* These need rows that have been measured, and 8 readable bytes after them. */
static inline uint32_t db_rows_count(const uint8_t *packed)
{
	return load32(packed) & 0xffff;
}

/* Read the first `wanted` columns of a row. */
static inline void db_rows_get_first(const uint8_t *packed, unsigned columns,
				     unsigned wanted, uint32_t index,
				     uint32_t *row)
{
	const uint8_t *widths = packed + 4, *least = widths + columns;
	size_t bit = 8 * db_rows_header(columns) +
		     (size_t)index * (load32(packed) >> 16);

#pragma GCC unroll 16
	for (size_t i = 0; i < wanted; bit += widths[i++])
		row[i] = load32(least + 4 * i) +
			 (uint32_t)(load64(packed + bit / 8) >> bit % 8 &
				    ((UINT64_C(1) << widths[i]) - 1));
}

static inline void db_rows_get(const uint8_t *packed, unsigned columns,
			       uint32_t index, uint32_t *row)
{
	db_rows_get_first(packed, columns, columns, index, row);
}

/* Appends numbers of at most 56 bits, or whole words if all are. */
struct db_bit_writer {
	uint8_t *next;
	uint64_t pending;
	unsigned bits;
};

static inline void db_bits_put(struct db_bit_writer *writer, uint64_t value,
			       unsigned width)
{
	const unsigned bytes = (writer->bits + width) / 8;

	writer->pending |= value << writer->bits;
	store64(writer->next, writer->pending);
	writer->next += bytes;
	writer->pending = writer->pending >> 4 * bytes >> 4 * bytes;
	writer->bits = (writer->bits + width) % 8;
}

static inline uint8_t *db_bits_end(const struct db_bit_writer *writer)
{
	*writer->next = (uint8_t)writer->pending;
	return writer->next + (writer->bits != 0);
}

static inline unsigned db_bit_width(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

#endif
