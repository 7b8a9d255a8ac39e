#include "store/db/rows.h"

#include <sys/param.h>

void db_extent_add(struct db_extent *extent, unsigned columns,
		   const uint32_t *rows, uint32_t count)
{
	for (size_t i = 0; i < columns; i++) {
		uint32_t least = extent->rows ? extent->least[i] : UINT32_MAX;
		uint32_t most = extent->most[i];

		for (size_t row = 0; row < count; row++) {
			least = MIN(least, rows[row * columns + i]);
			most = MAX(most, rows[row * columns + i]);
		}
		extent->least[i] = least;
		extent->most[i] = most;
	}
	extent->rows += count;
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

size_t db_rows_pack(const uint32_t *rows, const struct db_extent *extent,
		    unsigned columns, uint8_t *packed)
{
	struct db_bit_writer writer = { .next = packed +
						db_rows_header(columns) };
	struct {
		uint32_t index, least, width;
	} varying[DB_MAX_COLUMNS];
	uint32_t count = 0, bits = 0;

	for (uint32_t i = 0; i < columns; i++) {
		const unsigned width = width_of(extent, i);

		packed[4 + i] = (uint8_t)width;
		store32(packed + 4 + columns + 4 * (size_t)i, extent->least[i]);
		varying[count].index = i;
		varying[count].least = extent->least[i];
		varying[count].width = width;
		count += width != 0;
		bits += width;
	}
	store32(packed, bits << 16 | extent->rows);
	for (uint32_t left = extent->rows; left; left--, rows += columns)
		for (uint32_t i = 0; i < count; i++)
			db_bits_put(&writer,
				    rows[varying[i].index] - varying[i].least,
				    varying[i].width);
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
