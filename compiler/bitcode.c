#include "compiler/bitcode.h"

#include "compiler/support.h"

#include <stdlib.h>

/* The numbers are those of LLVM's LLVMBitCodes.h. */
enum entry {
	END_BLOCK = 0,
	ENTER_BLOCK = 1,
	PLAIN_RECORD = 3
};
enum block {
	MODULE = 8,
	FULL_LTO_SUMMARY = 24
};
enum module_record {
	VERSION = 1,
	TRIPLE = 2,
	DATA_LAYOUT = 3,
	ASSEMBLY = 4
};
enum summary_record {
	SUMMARY_VERSION = 10,
	SUMMARY_FLAGS = 20
};
enum summary_flag {
	SPLIT_LTO_UNIT = 0x8,
	UNIFIED_LTO = 0x200
};

#define ENTRY_BITS 2
#define MODULE_VERSION 2
#define CLANG_19_SUMMARY_VERSION 9

struct stream {
	uint8_t *bytes; /* zeroed, and large enough */
	size_t bits;
};

static void put_bits(struct stream *stream, size_t value, unsigned width)
{
	for (unsigned i = 0; i < width; i++, stream->bits++)
		stream->bytes[stream->bits / 8] |=
			(uint8_t)((value >> i & 1) << stream->bits % 8);
}

/* In chunks of `width` bits, whose top bit says that another follows. */
static void put_variable(struct stream *stream, size_t value, unsigned width)
{
	const size_t more = (size_t)1 << (width - 1);

	for (; value >= more; value >>= width - 1)
		put_bits(stream, value | more, width);
	put_bits(stream, value, width);
}

/* Gives the number of 32-bit words so far. */
static size_t align(struct stream *stream)
{
	stream->bits += -stream->bits % 32;
	return stream->bits / 32;
}

/* Gives the word that is to hold the block's length. */
static size_t enter_block(struct stream *stream, enum block block)
{
	put_bits(stream, ENTER_BLOCK, ENTRY_BITS);
	put_variable(stream, block, 8);
	put_variable(stream, ENTRY_BITS, 4);
	stream->bits += 32;
	return align(stream) - 1;
}

static void end_block(struct stream *stream, size_t length_word)
{
	struct stream length = { stream->bytes, length_word * 32 };

	put_bits(stream, END_BLOCK, ENTRY_BITS);
	put_bits(&length, align(stream) - length_word - 1, 32);
}

static void start_record(struct stream *stream, unsigned code, size_t operands)
{
	put_bits(stream, PLAIN_RECORD, ENTRY_BITS);
	put_variable(stream, code, 6);
	put_variable(stream, operands, 6);
}

static void put_number(struct stream *stream, unsigned code, size_t number)
{
	start_record(stream, code, 1);
	put_variable(stream, number, 6);
}

static void put_text(struct stream *stream, unsigned code, const char *text)
{
	start_record(stream, code, strlen(text));
	for (; *text; text++)
		put_variable(stream, (unsigned char)*text, 6);
}

void bitcode_append(const char *path, const struct ir_module *sibling,
		    const char *assembly)
{
	const size_t text = strlen(sibling->triple) + strlen(sibling->layout) +
			    strlen(assembly);
	struct stream stream = { must(calloc(2 * text + 128, 1)), 0 };
	const size_t module = enter_block(&stream, MODULE);
	FILE *file = open_file(path, "ae");
	size_t summary;

	put_number(&stream, VERSION, MODULE_VERSION);
	put_text(&stream, TRIPLE, sibling->triple);
	put_text(&stream, DATA_LAYOUT, sibling->layout);
	put_text(&stream, ASSEMBLY, assembly);

	/* The linker refuses modules that disagree on these flags. */
	summary = enter_block(&stream, FULL_LTO_SUMMARY);
	put_number(&stream, SUMMARY_VERSION, CLANG_19_SUMMARY_VERSION);
	put_number(&stream, SUMMARY_FLAGS,
		   (sibling->split_lto ? SPLIT_LTO_UNIT : 0U) |
			   (sibling->unified_lto ? UNIFIED_LTO : 0U));
	end_block(&stream, summary);
	end_block(&stream, module);

	fwrite(stream.bytes, 1, stream.bits / 8, file);
	close_file(file, path);
	free(stream.bytes);
}
