#include "store/format/instrprof/segment.h"

#include "store/format/instrprof/version.h"

#include <inttypes.h>

#define MAGIC_64 UINT64_C(0xff6c70726f667281)
#define MAGIC_32 UINT64_C(0xff6c70726f665281)

#define FIELD(name) (segment->header[PROFRAW_##name])

enum {
	OLDEST = 8,
	WITH_BITMAPS,
	WITH_VTABLES,
	WITH_UNIFORMS, /* counters of GPU code, which we step over */
	NEWEST = WITH_UNIFORMS
};

static const uint8_t first_version_with[PROFRAW_FIELDS] = {
	[PROFRAW_BITMAPS_SIZE] = WITH_BITMAPS,
	[PROFRAW_BITMAPS_PADDING] = WITH_BITMAPS,
	[PROFRAW_BITMAPS_DELTA] = WITH_BITMAPS,
	[PROFRAW_VTABLES] = WITH_VTABLES,
	[PROFRAW_VTABLE_NAMES_SIZE] = WITH_VTABLES,
	[PROFRAW_UNIFORMS] = WITH_UNIFORMS,
	[PROFRAW_UNIFORMS_PADDING] = WITH_UNIFORMS,
	[PROFRAW_UNIFORMS_DELTA] = WITH_UNIFORMS,
};

static bool is_magic(uint64_t word)
{
	return word == MAGIC_64 || word == MAGIC_32;
}

bool instrprof_segment_matches(struct bytes bytes)
{
	return bytes.size >= 8 &&
	       (is_magic(instrprof_load(bytes.data, 8, false)) ||
		is_magic(instrprof_load(bytes.data, 8, true)));
}

static size_t value_kinds(const struct instrprof_segment *segment)
{
	return segment->record_version >= WITH_VTABLES ? 3 : 2;
}

static enum ctxprof_status read_version(struct instrprof_segment *segment,
					struct instrprof_input *in)
{
	const uint64_t word = instrprof_take(in, 8);
	const uint32_t version = (uint32_t)word;
	const uint32_t kind = (uint32_t)(word >> INSTRPROF_KIND_SHIFT);

	if (version < OLDEST || version > NEWEST)
		return instrprof_fail(
			in, CTXPROF_UNSUPPORTED,
			"expected raw version %d to %d, found %" PRIu32 "; %s",
			OLDEST, NEWEST, version,
			version < OLDEST
				? "turn it into a .profdata file with the "
				  "llvm-profdata of its compiler, and add that"
				: "keep the file, and add it again with a "
				  "newer ctxprof");
	if (word != ((uint64_t)kind << INSTRPROF_KIND_SHIFT | version))
		return instrprof_fail(
			in, CTXPROF_UNSUPPORTED,
			"expected a known kind of profile, found the version "
			"word 0x%016" PRIx64,
			word);
	segment->header[PROFRAW_VERSION] = word;
	segment->version = segment->record_version = version;
	/* With entry coverage clang sets the flag, but emits no time stamps. */
	segment->temporal = kind & KIND_TEMPORAL && !(kind & KIND_ENTRY_ONLY);
	segment->kind = kind & ~(uint32_t)KIND_SECTIONS;
	segment->counter_size = kind & KIND_BYTE_COVERAGE ? 1 : 8;
	return CTXPROF_OK;
}

/*
 * A record is a GUID, a hash, relative pointers to its counters, its uniform
 * counters and its bitmap, two absolute pointers, the number of counters, the
 * numbers of value sites, and the size of the bitmap.
 */
static void measure_records(struct instrprof_segment *segment)
{
	const size_t relative = 1u + (segment->record_version >= WITH_BITMAPS) +
				(segment->record_version >= WITH_UNIFORMS);
	size_t size;

	segment->pointers_at = 16 + relative * segment->pointer_size;
	size = segment->pointers_at + 2 * segment->pointer_size + 4 +
	       (segment->record_version >= WITH_VTABLES ? 8 : 4) +
	       (segment->record_version >= WITH_BITMAPS ? 4 : 0);
	segment->record_size = size + instrprof_padding(size);
}

static enum ctxprof_status read_header(struct instrprof_segment *segment,
				       struct instrprof_input *in)
{
	uint64_t *header = segment->header, magic;

	in->section = "header";
	in->big_endian = false;
	magic = instrprof_take(in, 8);
	if (!is_magic(magic) && !is_magic(__builtin_bswap64(magic)))
		return instrprof_corrupt(
			in,
			"expected another profile or the end of the file, "
			"found 0x%016" PRIx64,
			magic);
	header[PROFRAW_MAGIC] = magic;
	in->big_endian = !is_magic(magic);
	if (in->big_endian)
		magic = __builtin_bswap64(magic);
	segment->pointer_size = magic == MAGIC_64 ? 8 : 4;
	TRY(read_version(segment, in));
	for (int i = PROFRAW_VERSION + 1; i < PROFRAW_FIELDS; i++)
		if (segment->version >= first_version_with[i])
			header[i] = instrprof_take(in, 8);
	if (header[PROFRAW_LAST_VALUE_KIND] >= value_kinds(segment))
		return instrprof_corrupt(
			in,
			"expected a last value kind of %zu, found %" PRIu64
				PROFRAW_MIXED,
			value_kinds(segment) - 1,
			header[PROFRAW_LAST_VALUE_KIND]);
	measure_records(segment);
	return instrprof_status(in);
}

/* Such a profile has counters, while its records and names stay in a binary. */
static enum ctxprof_status correlate(struct instrprof_segment *segment,
				     struct symfile_set *symfiles)
{
	struct ctxprof_error *err = segment->ids.err;
	struct profile ids = { 0 };
	struct symfile symfile;
	enum ctxprof_status status =
		instrprof_read_binary_ids(segment->ids, &ids);

	if (!status)
		status = symfile_set_find(symfiles, ids.series.build, &symfile,
					  err);
	if (!status && !instrprof_left(&symfile.records))
		status = symfile_missing("a correlated profile",
					 ids.series.build, err);
	profile_release(&ids);
	TRY(status);
	if (FIELD(RECORDS) ||
	    symfile.counters_size != instrprof_left(&segment->counters))
		return fail(err, CTXPROF_CORRUPT,
			    "a correlated profile that does not fit its "
			    "binary: it has %zu bytes of counters and %" PRIu64
			    " records, for the binary's %" PRIu64 " and none",
			    instrprof_left(&segment->counters), FIELD(RECORDS),
			    symfile.counters_size);
	segment->kind &= ~(uint32_t)KIND_CORRELATED;
	segment->records = symfile.records;
	segment->names = symfile.names;
	segment->vtables.cursor.offset = segment->vtables.cursor.bytes.size;
	segment->record_version = OLDEST;
	segment->pointer_size = 8;
	measure_records(segment);
	FIELD(RECORDS) = instrprof_left(&symfile.records) / SYMFILE_RECORD_SIZE;
	FIELD(COUNTERS_DELTA) = 0;
	return CTXPROF_OK;
}

static struct instrprof_input padded(struct instrprof_input *in, uint64_t count,
				     uint64_t size, uint64_t padding,
				     const char *section)
{
	const struct instrprof_input part =
		instrprof_section(in, count, size, section);

	instrprof_section(in, 1, padding, section);
	return part;
}

/*
 * The header does not say how long the value profiles are. Each starts with its
 * size, a multiple of 8, which neither padding nor a magic number is.
 */
static void find_values(struct instrprof_segment *segment,
			struct instrprof_input *in)
{
	in->section = "value profiles";
	segment->values = *in;
	while (instrprof_left(in) >= 4) {
		const uint64_t size = instrprof_load(instrprof_rest(in).data, 4,
						     in->big_endian);

		if (!size || size % 8 || !instrprof_skip(in, 1, size))
			break;
	}
	segment->values.cursor.bytes.size = in->cursor.offset;
}

enum ctxprof_status instrprof_segment_open(struct instrprof_segment *segment,
					   struct instrprof_input *in,
					   struct symfile_set *symfiles)
{
	*segment = (struct instrprof_segment){ 0 };
	TRY(read_header(segment, in));
	segment->ids = padded(in, 1, FIELD(IDS_SIZE), 0, "binary ids");
	segment->records = padded(in, FIELD(RECORDS), segment->record_size,
				  FIELD(RECORDS_PADDING), "records");
	segment->counters = padded(in, FIELD(COUNTERS), segment->counter_size,
				   FIELD(COUNTERS_PADDING), "counters");
	segment->bitmaps = padded(in, 1, FIELD(BITMAPS_SIZE),
				  FIELD(BITMAPS_PADDING), "bitmaps");
	padded(in, FIELD(UNIFORMS), 8, FIELD(UNIFORMS_PADDING),
	       "uniform counters");
	segment->names = padded(in, 1, FIELD(NAMES_SIZE),
				instrprof_padding(FIELD(NAMES_SIZE)), "names");
	segment->vtables = padded(in, FIELD(VTABLES),
				  8 + 2 * segment->pointer_size, 0, "vtables");
	segment->vtable_names = padded(
		in, 1, FIELD(VTABLE_NAMES_SIZE),
		instrprof_padding(FIELD(VTABLE_NAMES_SIZE)), "vtable names");
	TRY(instrprof_status(in));
	if (segment->kind & KIND_CORRELATED ||
	    (FIELD(COUNTERS) && !FIELD(RECORDS)))
		TRY(correlate(segment, symfiles));
	find_values(segment, in);
	return instrprof_status(in);
}

/* Where in its section the relative pointer at byte `at` of a record leads. */
static uint64_t follow(const struct instrprof_segment *segment, size_t number,
		       size_t at, uint64_t section)
{
	const uint64_t offset =
		instrprof_load(
			instrprof_segment_record_bytes(segment, number) + at,
			segment->pointer_size, segment->records.big_endian) +
		number * segment->record_size - section;

	return segment->pointer_size == 8 ? offset : (uint32_t)offset;
}

void instrprof_segment_record(const struct instrprof_segment *segment,
			      size_t number,
			      struct instrprof_segment_record *record)
{
	const bool big = segment->records.big_endian;
	const uint8_t *bytes = instrprof_segment_record_bytes(segment, number);
	const uint8_t *sizes =
		bytes + segment->pointers_at + 2 * segment->pointer_size;

	*record = (struct instrprof_segment_record){
		.guid = instrprof_segment_guid(segment, number),
		.hash = instrprof_load(bytes + 8, 8, big),
		.counters_at =
			follow(segment, number, 16, FIELD(COUNTERS_DELTA)),
		.counters = (uint32_t)instrprof_load(sizes, 4, big),
	};
	for (size_t kind = 0; kind < value_kinds(segment); kind++)
		record->value_sites[kind] =
			(uint32_t)instrprof_load(sizes + 4 + 2 * kind, 2, big);
	if (segment->record_version >= WITH_BITMAPS)
		record->bitmap_bytes = (uint32_t)instrprof_load(
			sizes + (segment->record_version >= WITH_VTABLES ? 12
									 : 8),
			4, big);
	if (record->bitmap_bytes)
		record->bitmap_at =
			follow(segment, number,
			       segment->pointers_at - segment->pointer_size,
			       FIELD(BITMAPS_DELTA));
}

bool instrprof_segment_add_versions(const struct instrprof_segment *segment,
				    struct profile *profile)
{
	/* What the releases that write each raw version index it as. */
	static const uint8_t indexed[NEWEST - OLDEST + 1][2] = {
		{ 7, 10 }, { 11, 11 }, { 12, 13 }, { 14, 14 }
	};
	const uint8_t *range = indexed[segment->version - OLDEST];

	return instrprof_add_versions(profile, range[0], range[1]);
}
