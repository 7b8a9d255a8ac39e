/* What LLVM's raw and indexed files have in common, for those who read them. */
#ifndef STORE_FORMAT_INSTRPROF_INPUT_H
#define STORE_FORMAT_INSTRPROF_INPUT_H

#include "store/model/profile.h"

/*
 * A section of a file. The first read past its end fills `err`, and that and
 * all later reads give zero, so a run of them needs one check. Offsets count
 * from the start of the file.
 */
struct instrprof_input {
	struct cursor cursor;
	size_t last; /* the offset of the latest read, which errors cite */
	bool big_endian;
	const char *section;
	struct ctxprof_error *err;
};

/* Yields "offset N: SECTION: FORMAT", unless a read has failed before. */
#define instrprof_fail(in, ...) \
	(instrprof_error(in, __VA_ARGS__), error_status((in)->err))
#define instrprof_corrupt(in, ...) \
	instrprof_fail(in, CTXPROF_CORRUPT, __VA_ARGS__)

/* Puts that place before the message of a failure from elsewhere. */
#define instrprof_locate(in) \
	fail_in((in)->err, "offset %zu: %s", (in)->last, (in)->section)

void instrprof_error(const struct instrprof_input *in,
		     enum ctxprof_status status, const char *format, ...)
	PRINTF_LIKE(3, 4);
void instrprof_overrun(struct instrprof_input *in, uint64_t size);

static inline enum ctxprof_status
instrprof_status(const struct instrprof_input *in)
{
	return in->cursor.overrun ? CTXPROF_CORRUPT : CTXPROF_OK;
}

static inline size_t instrprof_left(const struct instrprof_input *in)
{
	return cursor_left(&in->cursor);
}

/* The bytes that have not been read. */
static inline struct bytes instrprof_rest(const struct instrprof_input *in)
{
	return (struct bytes){ in->cursor.bytes.data + in->cursor.offset,
			       instrprof_left(in) };
}

/* Step over `count` items of `size` bytes; false if they are not all there. */
static inline bool instrprof_skip(struct instrprof_input *in, uint64_t count,
				  uint64_t size)
{
	if (in->cursor.overrun)
		return false;
	in->last = in->cursor.offset;
	size = count_times(count, size);
	if (size > instrprof_left(in)) {
		instrprof_overrun(in, size);
		return false;
	}
	in->cursor.offset += size;
	return true;
}

/* The integer of 1, 2, 4 or 8 bytes at `from`. */
static inline uint64_t instrprof_load(const uint8_t *from, size_t size,
				      bool big_endian)
{
	const uint64_t value = size == 8   ? load64(from)
			       : size == 4 ? load32(from)
			       : size == 2 ? from[0] | (uint64_t)from[1] << 8
					   : from[0];

	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline uint64_t instrprof_take(struct instrprof_input *in, size_t size)
{
	if (!instrprof_skip(in, 1, size))
		return 0;
	return instrprof_load(in->cursor.bytes.data + in->last, size,
			      in->big_endian);
}

/* Step over `count` items of `size` bytes, and give them as a section. */
static inline struct instrprof_input
instrprof_section(struct instrprof_input *in, uint64_t count, uint64_t size,
		  const char *section)
{
	const size_t start = in->cursor.offset;
	const char *outer = in->section;

	in->section = section;
	instrprof_skip(in, count, size);
	in->section = outer;

	/* Field by field: to copy the struct just written would stall. */
	return (struct instrprof_input){ { { in->cursor.bytes.data,
					     in->cursor.offset },
					   start,
					   in->cursor.overrun },
					 in->last,
					 in->big_endian,
					 section,
					 in->err };
}

/* All of `in` from the file's byte `offset` on. */
struct instrprof_input instrprof_seek(const struct instrprof_input *in,
				      uint64_t offset, const char *section);

/* The bytes that bring `size` to a multiple of 8. */
static inline uint64_t instrprof_padding(uint64_t size)
{
	return -size % 8;
}

/* Step over a size, that many bytes and their padding, and give the bytes. */
struct instrprof_input instrprof_sized(struct instrprof_input *in);

/* Walks an on-disk hash table in the order of the file. */
struct instrprof_table {
	struct instrprof_input payload;
	uint64_t left, left_in_bucket;
};

/* The entries start where `payload` stands, and the buckets at `buckets`. */
enum ctxprof_status instrprof_table_open(struct instrprof_table *table,
					 const struct instrprof_input *payload,
					 uint64_t buckets);

/* While `left` is not zero: the next entry's hash. Its lengths come next. */
static inline uint64_t instrprof_table_next(struct instrprof_table *table)
{
	if (!table->left_in_bucket)
		table->left_in_bucket = instrprof_take(&table->payload, 2);
	table->left_in_bucket--;
	table->left--;
	return instrprof_take(&table->payload, 8);
}

/*
 * A section of names has blocks, each perhaps compressed, of strings that the
 * byte 1 separates. These pass on the blocks of a section, the strings of a
 * block, and the strings of a section.
 */
struct instrprof_block {
	struct bytes stored;
	bool packed;
	uint64_t size; /* once unpacked */

	/* Kept from one block of a section to the next. */
	struct libdeflate_decompressor *inflater;
	struct buffer inflated;
};

typedef enum ctxprof_status instrprof_take_block(void *context,
						 struct instrprof_block *block,
						 struct ctxprof_error *err);

/* Returns false when memory is out. */
typedef bool instrprof_take_string(void *context, struct span string);

enum ctxprof_status instrprof_read_blocks(struct instrprof_input in,
					  instrprof_take_block *take,
					  void *context);
enum ctxprof_status instrprof_block_split(struct instrprof_block *block,
					  instrprof_take_string *take,
					  void *context,
					  struct ctxprof_error *err);
enum ctxprof_status instrprof_read_strings(struct instrprof_input in,
					   instrprof_take_string *take,
					   void *context);

/* The next four add to `profile`, and leave its metadata to be sealed. */
enum ctxprof_status instrprof_read_vtables(struct instrprof_input in,
					   struct profile *profile);

/* The first id also becomes the build, if the profile has none yet. */
enum ctxprof_status instrprof_read_binary_ids(struct instrprof_input in,
					      struct profile *profile);

/* Append one function's values below `context`, and give its `sites`. */
enum ctxprof_status instrprof_read_values(struct instrprof_input *in,
					  struct profile *profile,
					  uint32_t context,
					  uint32_t sites[VALUE_KINDS]);

/* Append the set bits of a bitmap that has a byte in every `stride`. */
enum ctxprof_status instrprof_read_bitmap(struct instrprof_input in,
					  size_t stride,
					  struct profile *profile,
					  uint32_t context);

#endif
