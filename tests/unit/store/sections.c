/* Lists of a raw profile that are too long to compress at once. */
#include "store/format/ctxraw/sections.h"
#include "runtime/raw/codec.h"
#include "runtime/raw/packed.h"
#include "tests/unit/store/fixture.h"

#include <libdeflate.h>
#include <stdlib.h>

#define LENGTH (4 * 1000 * 1000 + 1)

static uint64_t value_at(uint64_t position, uint64_t different)
{
	return hash_mix(hash_mix(position % different, 1), 2) | UINT64_C(1)
									<< 32;
}

/* Gives the share of its size that the list takes. */
static double write_and_read(uint64_t different)
{
	struct raw_codec *codec = raw_codec_new();
	struct ctxraw_list list = { 0 };
	struct raw_file_section section;
	struct spill file = { 0 };
	uint8_t *stored, *packed;
	struct raw_packed at;
	uint64_t *values = calloc(LENGTH + 4, sizeof(*values));
	size_t right = 0;

	for (uint64_t i = 0; i < LENGTH; i++)
		ctxraw_list_add(&list, (uint64_t[]){ value_at(i, different) },
				1);
	OK(ctxraw_put_list(&file, RAW_COUNTERS, &list, codec, &fixture_err));
	OK(spill_read(&file, 0, &section, sizeof(section), &fixture_err));
	cr_assert_eq(section.size, raw_packed_max(LENGTH));
	cr_assert_eq(section.stored_size, spill_size(&file) - sizeof(section));
	stored = calloc(section.size + RAW_PACKED_SLACK, 2);
	packed = stored;
	OK(spill_read(&file, sizeof(section), stored, section.stored_size,
		      &fixture_err));
	if (section.stored_size < section.size) {
		packed += section.size;
		cr_assert(!libdeflate_deflate_decompress(
			codec->decompressor, stored, section.stored_size,
			packed, section.size, NULL));
	}
	at = raw_packed_start(packed, LENGTH);
	raw_packed_get(values, &at, LENGTH);
	for (uint64_t i = 0; i < LENGTH; i++)
		right += values[i] == value_at(i, different);
	cr_assert_eq(right, LENGTH);
	free(values);
	free(stored);
	spill_release(&file);
	ctxraw_list_release(&list);
	raw_codec_free(codec);
	return (double)section.stored_size / (double)section.size;
}

Test(sections, a_long_list_is_compressed_only_if_that_pays)
{
	cr_assert_lt(write_and_read(100), 0.1);
	cr_assert_eq(write_and_read(LENGTH), 1);
}
