/* What LLVM's raw and indexed files have in common, for those who read them. */
#ifndef STORE_FORMAT_LLVM_INPUT_H
#define STORE_FORMAT_LLVM_INPUT_H

#include "store/model/profile.h"

/*
 * A section of a file. The first read past its end fills `err`, and that and
 * all later reads give zero, so a run of them needs one check. Offsets count
 * from the start of the file.
 */
struct ctxprof_llvm_input {
	struct ctxprof_cursor cursor;
	size_t last; /* the offset of the latest read, which errors cite */
	bool big_endian;
	const char *section;
	struct ctxprof_error *err;
};

/* Yields "offset N: SECTION: FORMAT", unless a read has failed before. */
#define ctxprof_llvm_fail(in, ...) \
	(ctxprof_llvm_error(in, __VA_ARGS__), ctxprof_failure((in)->err))
#define ctxprof_llvm_corrupt(in, ...) \
	ctxprof_llvm_fail(in, CTXPROF_CORRUPT, __VA_ARGS__)

/* Puts that place before the message of a failure from elsewhere. */
#define ctxprof_llvm_locate(in) \
	ctxprof_fail_in((in)->err, "offset %zu: %s", (in)->last, (in)->section)

void ctxprof_llvm_error(const struct ctxprof_llvm_input *in,
			enum ctxprof_status status, const char *format, ...)
	CTXPROF_PRINTF(3, 4);
void ctxprof_llvm_overrun(struct ctxprof_llvm_input *in, uint64_t size);

static inline enum ctxprof_status
ctxprof_llvm_status(const struct ctxprof_llvm_input *in)
{
	return in->cursor.overrun ? CTXPROF_CORRUPT : CTXPROF_OK;
}

static inline size_t ctxprof_llvm_left(const struct ctxprof_llvm_input *in)
{
	return ctxprof_cursor_left(&in->cursor);
}

/* The bytes that have not been read. */
static inline struct ctxprof_bytes
ctxprof_llvm_rest(const struct ctxprof_llvm_input *in)
{
	return (struct ctxprof_bytes){
		in->cursor.bytes.data + in->cursor.offset, ctxprof_llvm_left(in)
	};
}

/* Step over `count` items of `size` bytes; false if they are not all there. */
static inline bool ctxprof_llvm_skip(struct ctxprof_llvm_input *in,
				     uint64_t count, uint64_t size)
{
	if (in->cursor.overrun)
		return false;
	in->last = in->cursor.offset;
	size = ctxprof_count_times(count, size);
	if (size > ctxprof_llvm_left(in)) {
		ctxprof_llvm_overrun(in, size);
		return false;
	}
	in->cursor.offset += size;
	return true;
}

/* The integer of 1, 2, 4 or 8 bytes at `from`. */
static inline uint64_t ctxprof_llvm_load(const uint8_t *from, size_t size,
					 bool big_endian)
{
	const uint64_t value = size == 8   ? ctxprof_load64(from)
			       : size == 4 ? ctxprof_load32(from)
			       : size == 2 ? from[0] | (uint64_t)from[1] << 8
					   : from[0];

	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline uint64_t ctxprof_llvm_take(struct ctxprof_llvm_input *in,
					 size_t size)
{
	if (!ctxprof_llvm_skip(in, 1, size))
		return 0;
	return ctxprof_llvm_load(in->cursor.bytes.data + in->last, size,
				 in->big_endian);
}

/* Step over `count` items of `size` bytes, and give them as a section. */
static inline struct ctxprof_llvm_input
ctxprof_llvm_section(struct ctxprof_llvm_input *in, uint64_t count,
		     uint64_t size, const char *section)
{
	const size_t start = in->cursor.offset;
	const char *outer = in->section;
	struct ctxprof_llvm_input part;

	in->section = section;
	ctxprof_llvm_skip(in, count, size);
	part = *in;
	part.cursor.bytes.size = in->cursor.offset;
	part.cursor.offset = start;
	in->section = outer;
	return part;
}

/* All of `in` from the file's byte `offset` on. */
struct ctxprof_llvm_input ctxprof_llvm_seek(const struct ctxprof_llvm_input *in,
					    uint64_t offset,
					    const char *section);

/* The bytes that bring `size` to a multiple of 8. */
static inline uint64_t ctxprof_llvm_padding(uint64_t size)
{
	return -size % 8;
}

/* Step over a size, that many bytes and their padding, and give the bytes. */
struct ctxprof_llvm_input ctxprof_llvm_sized(struct ctxprof_llvm_input *in);

/* Walks an on-disk hash table in the order of the file. */
struct ctxprof_llvm_table {
	struct ctxprof_llvm_input payload;
	uint64_t left, left_in_bucket;
};

/* The entries start where `payload` stands, and the buckets at `buckets`. */
enum ctxprof_status
ctxprof_llvm_table_open(struct ctxprof_llvm_table *table,
			const struct ctxprof_llvm_input *payload,
			uint64_t buckets);

/* While `left` is not zero: the next entry's hash. Its lengths come next. */
uint64_t ctxprof_llvm_table_next(struct ctxprof_llvm_table *table);

/*
 * A section of names has blocks, each perhaps compressed, of strings that the
 * byte 1 separates. These pass on the blocks of a section, the strings of a
 * block, and the strings of a section.
 */
typedef enum ctxprof_status ctxprof_llvm_take_block(void *context,
						    struct ctxprof_span text,
						    struct ctxprof_error *err);

/* Returns false when memory is out. */
typedef bool ctxprof_llvm_take_string(void *context,
				      struct ctxprof_span string);

enum ctxprof_status ctxprof_llvm_read_blocks(struct ctxprof_llvm_input in,
					     ctxprof_llvm_take_block *take,
					     void *context);
enum ctxprof_status ctxprof_llvm_split(struct ctxprof_span block,
				       ctxprof_llvm_take_string *take,
				       void *context,
				       struct ctxprof_error *err);
enum ctxprof_status ctxprof_llvm_read_strings(struct ctxprof_llvm_input in,
					      ctxprof_llvm_take_string *take,
					      void *context);

/* The next four add to `profile`, and leave its annex to be sealed. */
enum ctxprof_status ctxprof_llvm_read_vtables(struct ctxprof_llvm_input in,
					      struct ctxprof_profile *profile);

/* The first id also becomes the build, if the profile has none yet. */
enum ctxprof_status
ctxprof_llvm_read_binary_ids(struct ctxprof_llvm_input in,
			     struct ctxprof_profile *profile);

/* Append one function's values below `context`, and give its `sites`. */
enum ctxprof_status
ctxprof_llvm_read_values(struct ctxprof_llvm_input *in,
			 struct ctxprof_profile *profile, uint32_t context,
			 uint32_t sites[CTXPROF_VALUE_KINDS]);

/* Append the set bits of a bitmap that has a byte in every `stride`. */
enum ctxprof_status ctxprof_llvm_read_bitmap(struct ctxprof_llvm_input in,
					     size_t stride,
					     struct ctxprof_profile *profile,
					     uint32_t context);

#endif
