#include "store/db/rows.h"

#include "base/clones.h"

#include <sys/param.h>

/* Neighbouring columns that are written as one number. */
#define GROUP_BITS 56

CLONED void db_extent_add(struct db_extent *extent,
			  const struct db_batch *batch, uint32_t first,
			  uint32_t end, unsigned columns)
{
	for (size_t i = 0; i < columns; i++) {
		uint32_t least = extent->rows ? extent->least[i] : UINT32_MAX;
		uint32_t most = extent->most[i];

		for (size_t row = first; row < end; row++) {
			least = MIN(least, batch->columns[i][row]);
			most = MAX(most, batch->columns[i][row]);
		}
		extent->least[i] = least;
		extent->most[i] = most;
	}
	extent->rows += end - first;
}

static unsigned width_of(const struct db_extent *extent, size_t column)
{
	return db_bit_width(extent->most[column] - extent->least[column]);
}

static size_t size_of(unsigned columns, size_t rows, size_t bits)
{
	return db_rows_header(columns) + howmany(rows * bits, 8);
}

size_t db_extent_size(const struct db_extent *extent, unsigned columns)
{
	size_t bits = 0;

	for (size_t i = 0; i < columns; i++)
		bits += width_of(extent, i);
	return size_of(columns, extent->rows, bits);
}

static void pack_batch(const struct db_batch *batch, uint32_t count,
		       const struct db_extent *extent, unsigned columns,
		       struct db_bit_writer *writer)
{
	uint64_t groups[DB_MAX_COLUMNS][DB_BATCH_ROWS];
	unsigned bits[DB_MAX_COLUMNS], used = 0;

	for (size_t i = 0; i < columns; i++) {
		const unsigned width = width_of(extent, i);
		const uint32_t least = extent->least[i];
		const uint32_t *column = batch->columns[i];

		if (!width)
			continue;
		if (!used || bits[used - 1] + width > GROUP_BITS) {
			for (size_t row = 0; row < count; row++)
				groups[used][row] = column[row] - least;
			bits[used++] = width;
			continue;
		}
		for (size_t row = 0; row < count; row++)
			groups[used - 1][row] |= (uint64_t)(column[row] - least)
						 << bits[used - 1];
		bits[used - 1] += width;
	}
	for (size_t row = 0; row < count; row++)
		for (unsigned group = 0; group < used; group++)
			db_bits_put(writer, groups[group][row], bits[group]);
}

CLONED size_t db_rows_pack(const struct db_batch *batches,
			   const struct db_extent *extent, unsigned columns,
			   uint8_t *packed)
{
	struct db_bit_writer writer = { .next = packed +
						db_rows_header(columns) };
	uint32_t bits = 0;

	for (size_t i = 0; i < columns; i++) {
		bits += packed[4 + i] = (uint8_t)width_of(extent, i);
		store32(packed + 4 + columns + 4 * i, extent->least[i]);
	}
	store32(packed, bits << 16 | extent->rows);
	for (uint32_t done = 0; done < extent->rows; done += DB_BATCH_ROWS)
		pack_batch(batches++, MIN(DB_BATCH_ROWS, extent->rows - done),
			   extent, columns, &writer);
	return (size_t)(db_bits_end(&writer) - packed);
}

size_t db_rows_measure(struct bytes bytes, unsigned columns)
{
	size_t bits = 0, size;

	if (bytes.size < db_rows_header(columns))
		return 0;
	for (size_t i = 0; i < columns; i++) {
		if (bytes.data[4 + i] > 32)
			return 0;
		bits += bytes.data[4 + i];
	}
	size = size_of(columns, db_rows_count(bytes.data), bits);
	return db_rows_count(bytes.data) && bits == load32(bytes.data) >> 16 &&
			       size <= bytes.size
		       ? size
		       : 0;
}
