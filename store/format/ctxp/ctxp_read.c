/* Reading CTXP. Unlike LLVM's reader, it takes nothing that it has to skip. */
#include "store/format/ctxp/ctxp.h"
#include "store/format/ctxp/forest.h"
#include "store/format/format.h"

#include <inttypes.h>
#include <stdlib.h>

/* Bits past the end read as zeros, which end every number and block. */
struct bits {
	struct bytes bytes;
	uint64_t at;
};

struct ctxp_parse {
	struct bits bits;
	struct forest forest;
	ARRAY(uint64_t) ends; /* of the open blocks, in bits */
	struct ctxprof_error *err;
};

/* At least 57 bits. */
static inline uint64_t peek(const struct bits *bits)
{
	const uint64_t byte = bits->at / 8;
	uint8_t last[8] = { 0 };

	if (__builtin_expect(byte + 8 <= bits->bytes.size, 1))
		return load64(bits->bytes.data + byte) >> bits->at % 8;
	if (byte < bits->bytes.size)
		memcpy(last, bits->bytes.data + byte, bits->bytes.size - byte);
	return load64(last) >> bits->at % 8;
}

/* The "more" bits of eight groups, and masks to gather their data. */
#define CTXP_MORE UINT64_C(0x820820820820)
#define CTXP_GROUPS UINT64_C(0x01f01f01f01f)
#define CTXP_PAIRS UINT64_C(0x0003ff0003ff)
#define CTXP_QUADS UINT64_C(0x0000000fffff)

/* Takes up to eight groups at once, and says whether they ended a number. */
static inline bool take_groups(struct bits *bits, uint64_t *value)
{
	uint64_t word = peek(bits);
	const uint64_t stops = ~word & CTXP_MORE;
	const int length = __builtin_ctzll(stops | UINT64_C(1) << 47) + 1;

	bits->at += (unsigned)length;
	word &= (UINT64_C(1) << length) - 1;
	word = (word & CTXP_GROUPS) | (word >> 6 & CTXP_GROUPS) << 5;
	word = (word & CTXP_PAIRS) | (word >> 12 & CTXP_PAIRS) << 10;
	*value = (word & CTXP_QUADS) | (word >> 24 & CTXP_QUADS) << 20;
	return stops;
}

/* False if the number does not fit in 64 bits. */
static inline bool take_number(struct bits *bits, uint64_t *value)
{
	uint64_t high;

	if (take_groups(bits, value))
		return true;
	if (!take_groups(bits, &high) || high >> 24)
		return false;
	*value |= high << 40;
	return true;
}

static void align(struct bits *bits)
{
	bits->at = (bits->at + 31) & ~UINT64_C(31);
}

static uint64_t block_end(const struct ctxp_parse *parse)
{
	return parse->ends.count ? parse->ends.items[parse->ends.count - 1]
				 : parse->bits.bytes.size * 8;
}

static enum ctxprof_status unexpected(struct ctxp_parse *parse,
				      const char *expected)
{
	static const char *const items[] = { "the end of a block", "block",
					     "an abbreviation", "record" };
	const uint64_t word = peek(&parse->bits);

	if (parse->bits.at >= parse->bits.bytes.size * 8)
		return fail(parse->err, CTXPROF_CORRUPT,
			    "expected %s, found the end of the file", expected);
	if (!(word & 1))
		return fail(parse->err, CTXPROF_CORRUPT,
			    "expected %s, found %s", expected, items[word & 3]);
	return fail(parse->err, CTXPROF_CORRUPT,
		    "expected %s, found %s %" PRIu64, expected, items[word & 3],
		    word >> 2 & 31);
}

static inline bool opens(const struct ctxp_parse *parse, enum ctxp_block block)
{
	return (peek(&parse->bits) & ((1 << CTXP_OPENING_BITS) - 1)) ==
	       CTXP_OPENING(block);
}

/* Call once opens() has said yes. */
static enum ctxprof_status enter(struct ctxp_parse *parse)
{
	struct bits *bits = &parse->bits;
	uint64_t words, end;

	bits->at += CTXP_OPENING_BITS;
	align(bits);
	words = (uint32_t)peek(bits);
	end = bits->at + 32 + words * 32;
	if (end > block_end(parse))
		return fail(parse->err, CTXPROF_CORRUPT,
			    "%sexpected a block that ends by byte "
			    "%" PRIu64 ", found one that ends at byte "
			    "%" PRIu64,
			    parse->ends.count ? "" : "cut short: ",
			    block_end(parse) / 8, end / 8);
	bits->at += 32;
	if (!array_push(&parse->ends, end))
		return fail_nomem(parse->err);
	return CTXPROF_OK;
}

static enum ctxprof_status leave(struct ctxp_parse *parse)
{
	if ((peek(&parse->bits) & 3) != CTXP_END)
		return unexpected(parse, "the end of a block");
	parse->bits.at += 2;
	align(&parse->bits);
	if (parse->bits.at != block_end(parse))
		return fail(parse->err, CTXPROF_CORRUPT,
			    "expected the block to end at byte "
			    "%" PRIu64 ", found its end here",
			    block_end(parse) / 8);
	parse->ends.count--;
	return CTXPROF_OK;
}

static enum ctxprof_status too_long(struct ctxp_parse *parse)
{
	return fail(parse->err, CTXPROF_CORRUPT,
		    "expected a 64-bit number, found a longer one");
}

/* Reads a record that has one operand. */
static inline enum ctxprof_status take_single(struct ctxp_parse *parse,
					      enum ctxp_record code,
					      const char *name, uint64_t *value)
{
	if ((peek(&parse->bits) & 0x3fff) != (CTXP_RECORD | code << 2 | 1 << 8))
		return unexpected(parse, name);
	parse->bits.at += 14;
	return take_number(&parse->bits, value) ? CTXPROF_OK : too_long(parse);
}

static enum ctxprof_status take_counters(struct ctxp_parse *parse,
					 struct forest_record *record)
{
	struct bits bits = parse->bits;
	uint64_t *cells;

	if ((peek(&bits) & 0xff) != (CTXP_RECORD | CTXP_RECORD_COUNTERS << 2))
		return unexpected(parse, "a Counters record");
	bits.at += 8;
	if (!take_number(&bits, &record->counters))
		return too_long(parse);
	if (bits.at > block_end(parse) ||
	    record->counters > (block_end(parse) - bits.at) / 6)
		return fail(parse->err, CTXPROF_CORRUPT,
			    "expected counters that fit in their "
			    "block, found %" PRIu64,
			    record->counters);
	TRY(forest_add(&parse->forest, record, &cells, parse->err));
	for (uint64_t left = record->counters; left; left--)
		if (!take_number(&bits, cells++))
			return too_long(parse);
	parse->bits = bits;
	return CTXPROF_OK;
}

/* Enters the block of a context, and reads its records into a new node. */
static enum ctxprof_status enter_context(struct ctxp_parse *parse,
					 enum node_kind kind, uint32_t parent)
{
	struct forest_record record = { .parent = parent, .kind = kind };

	TRY(enter(parse));
	TRY(take_single(parse, CTXP_RECORD_GUID, "a GUID record",
			&record.guid));
	if (kind == NODE_ROOT)
		TRY(take_single(parse, CTXP_RECORD_TOTAL,
				"a TotalRootEntryCount record", &record.total));
	if (kind == NODE_CALL)
		TRY(take_single(parse, CTXP_RECORD_CALLSITE,
				"a CalleeIndex record", &record.site));
	return take_counters(parse, &record);
}

static enum ctxprof_status read_flats(struct ctxp_parse *parse,
				      enum node_kind kind, uint32_t parent)
{
	TRY(enter(parse));
	while (opens(parse, CTXP_FLAT)) {
		TRY(enter_context(parse, kind, parent));
		TRY(leave(parse));
	}
	return leave(parse);
}

static enum ctxprof_status read_root(struct ctxp_parse *parse)
{
	const struct profile *profile = parse->forest.profile;
	uint32_t node = (uint32_t)profile->nodes.count;

	TRY(enter_context(parse, NODE_ROOT, NO_INDEX));
	if (!opens(parse, CTXP_UNHANDLED))
		return unexpected(parse, "an Unhandled block");
	TRY(read_flats(parse, NODE_UNHANDLED, node));
	while (node != NO_INDEX) {
		if (opens(parse, CTXP_CONTEXT)) {
			TRY(enter_context(parse, NODE_CALL, node));
			node = (uint32_t)profile->nodes.count - 1;
		} else {
			TRY(leave(parse));
			node = profile->nodes.items[node].parent;
		}
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_roots(struct ctxp_parse *parse)
{
	TRY(enter(parse));
	while (opens(parse, CTXP_ROOT))
		TRY(read_root(parse));
	return leave(parse);
}

static enum ctxprof_status read_version(struct ctxp_parse *parse)
{
	uint64_t version;

	if (!opens(parse, CTXP_BLOCKINFO))
		return unexpected(parse, "a BLOCKINFO block");
	TRY(enter(parse));
	parse->bits.at = block_end(parse);
	parse->ends.count--;
	if (!opens(parse, CTXP_METADATA))
		return unexpected(parse, "a Metadata block");
	TRY(enter(parse));
	TRY(take_single(parse, CTXP_RECORD_VERSION, "a Version record",
			&version));
	if (version != CTXP_VERSION)
		return fail(parse->err, CTXPROF_UNSUPPORTED,
			    "expected CTXP version %d, found version "
			    "%" PRIu64,
			    CTXP_VERSION, version);
	return CTXPROF_OK;
}

static enum ctxprof_status read_file(struct ctxp_parse *parse)
{
	TRY(read_version(parse));
	for (;;) {
		if (opens(parse, CTXP_CONTEXTS))
			TRY(read_roots(parse));
		else if (opens(parse, CTXP_FLATS))
			TRY(read_flats(parse, NODE_FLAT, NO_INDEX));
		else
			break;
	}
	TRY(leave(parse));
	if (parse->bits.at != block_end(parse))
		return fail(parse->err, CTXPROF_CORRUPT,
			    "expected the end of the file, found "
			    "%" PRIu64 " more bytes",
			    (block_end(parse) - parse->bits.at) / 8);
	return forest_finish(&parse->forest, parse->err);
}

static bool matches_ctxp(struct bytes bytes)
{
	return bytes.size >= 4 && !memcmp(bytes.data, CTXP_MAGIC, 4);
}

static enum ctxprof_status read_ctxp(struct format_reader *reader, void **state,
				     struct bytes bytes,
				     struct ctxprof_error *err)
{
	struct ctxp_parse parse = { .bits = { bytes, 32 },
				    .forest.profile =
					    format_reader_blank(reader),
				    .err = err };
	enum ctxprof_status status;

	(void)state;
	if (!parse.forest.profile)
		return fail_nomem(err);
	status = read_file(&parse);
	if (status)
		error_prefix(err, "offset %" PRIu64, parse.bits.at / 8);
	forest_release(&parse.forest);
	free(parse.ends.items);
	return status;
}

const struct format format_ctxp = {
	.name = "ctxp",
	.matches = matches_ctxp,
	.read = read_ctxp,
};
