/* Reading indexed profiles. */
#include "store/format/format.h"
#include "store/format/instrprof/build.h"
#include "store/format/instrprof/md5_lanes.h"
#include "store/format/instrprof/memprof.h"
#include "store/format/instrprof/version.h"

#include <inttypes.h>
#include <stdlib.h>

/* Offsets are 0 where a file has no such section. */
struct header {
	unsigned version;
	uint32_t kind;
	uint64_t buckets, memprof, ids, traces, vtables;
};

/* LLVM's binary ones start with "SPROF42" and a format, in LEB128. */
static bool is_sample_profile(struct bytes bytes)
{
	return bytes.size >= 9 &&
	       (!memcmp(bytes.data + 2, "\xd0\xb1\xf4\xc9\x94\xa8\x53", 7) ||
		!memcmp(bytes.data, "adcg*704", 8));
}

static bool matches(struct bytes bytes)
{
	return is_sample_profile(bytes) ||
	       (bytes.size >= 8 && load64(bytes.data) == INDEXED_MAGIC);
}

static void skip_summary(struct instrprof_input *in)
{
	const uint64_t fields = instrprof_take(in, 8);
	const uint64_t cutoffs = instrprof_take(in, 8);

	instrprof_section(in, fields, 8, "summary");
	instrprof_section(in, cutoffs, 24, "summary");
}

static enum ctxprof_status read_header(struct instrprof_input *in,
				       struct header *header)
{
	uint64_t word;

	instrprof_skip(in, 1, 8);
	word = instrprof_take(in, 8);
	header->version = (uint32_t)word;
	header->kind = (uint32_t)(word >> INSTRPROF_KIND_SHIFT);
	if (!header->version || header->version > INDEXED_NEWEST ||
	    word != ((uint64_t)header->kind << INSTRPROF_KIND_SHIFT |
		     header->version))
		return instrprof_fail(
			in, CTXPROF_UNSUPPORTED,
			"expected indexed version 1 to %d of a known kind, "
			"found version %u in 0x%016" PRIx64 "; keep the file, "
			"and add it again with a newer ctxprof",
			INDEXED_NEWEST, header->version, word);
	instrprof_skip(in, 1, 8);
	word = instrprof_take(in, 8);
	if (word)
		return instrprof_corrupt(
			in, "expected hash type 0 (MD5), found %" PRIu64, word);
	header->buckets = instrprof_take(in, 8);
	if (header->version >= INDEXED_MEMPROF)
		header->memprof = instrprof_take(in, 8);
	if (header->version >= INDEXED_BINARY_IDS)
		header->ids = instrprof_take(in, 8);
	if (header->version >= INDEXED_TRACES)
		header->traces = instrprof_take(in, 8);
	if (header->version >= INDEXED_VTABLES)
		header->vtables = instrprof_take(in, 8);
	if (header->version >= INDEXED_SUMMARY) {
		skip_summary(in);
		if (header->kind & KIND_CSIR)
			skip_summary(in);
	}
	return instrprof_status(in);
}

static enum ctxprof_status read_counters(struct instrprof_input *in,
					 unsigned version, uint64_t guid,
					 struct profile *profile)
{
	const uint32_t context = (uint32_t)profile->nodes.count;
	const uint64_t hash = instrprof_take(in, 8);
	const uint64_t count = version >= INDEXED_HASHES
				       ? instrprof_take(in, 8)
				       : instrprof_left(in) / 8;
	const uint8_t *counts = instrprof_rest(in).data;
	uint64_t *cells, bits = 0;

	if (!instrprof_skip(in, count, 8))
		return CTXPROF_CORRUPT;
	if (instrprof_add_function(profile, guid, hash, count, in->err))
		return instrprof_locate(in);
	cells = node_cells(profile, &profile->nodes.items[context]);
	for (uint64_t i = 0; i < count; i++)
		bits |= cells[i] = load64(counts + 8 * i);
	if (bits > COUNT_MAX)
		instrprof_find_mark(profile, context);
	return CTXPROF_OK;
}

static enum ctxprof_status read_bitmap(struct instrprof_input *in,
				       unsigned version,
				       struct profile *profile,
				       uint32_t context)
{
	const size_t stride = version >= INDEXED_PACKED ? 1 : 8;
	uint64_t size = instrprof_take(in, 8);
	struct instrprof_input bitmap;

	if (!size && version < INDEXED_PACKED)
		return instrprof_status(in);
	bitmap = instrprof_section(in, size, stride, "bitmap");
	TRY(instrprof_status(in));
	if (instrprof_check_function(profile, 1, size, in->err))
		return instrprof_locate(in);
	node_function(profile, &profile->nodes.items[context])->bitmap_bytes =
		(uint32_t)size;
	if (version >= INDEXED_PACKED) {
		instrprof_skip(in, 1, instrprof_padding(size));
		size = instrprof_take(in, 8); /* which GPU blocks diverge */
		instrprof_skip(in, 1, size);
		instrprof_skip(in, 1, instrprof_padding(size));
	}
	TRY(instrprof_status(in));
	return instrprof_read_bitmap(bitmap, stride, profile, context);
}

/*
 * With both temporal traces and entry coverage, llvm-profdata takes the only
 * counter for a time stamp, and writes a record without any.
 */
static bool lost_its_counter(struct bytes record, uint32_t kind)
{
	return kind & KIND_TEMPORAL && kind & KIND_ENTRY_ONLY &&
	       record.size >= 16 && !load64(record.data + 8);
}

/* Most records have a value profile of 8 bytes and no kinds. */
static bool skip_no_values(struct instrprof_input *in)
{
	return instrprof_left(in) >= 8 &&
	       load64(instrprof_rest(in).data) == 8 && instrprof_skip(in, 1, 8);
}

/* A name, then a record for each hash that it has. */
static enum ctxprof_status read_entry(struct instrprof_table *table,
				      const struct header *header,
				      struct profile *profile)
{
	const unsigned version = header->version;
	struct instrprof_input *in = &table->payload, records;
	const uint64_t guid = instrprof_table_next(table);
	const uint64_t length = instrprof_take(in, 8);
	const uint64_t size = instrprof_take(in, 8);
	const struct span name = { (const char *)instrprof_rest(in).data,
				   length };

	if (!instrprof_skip(in, 1, length))
		return CTXPROF_CORRUPT;
	if (instrprof_check_name(name, in->err))
		return instrprof_locate(in);
	if (!names_append(&profile->names, guid, name))
		return fail_nomem(in->err);
	records = instrprof_section(in, 1, size, "function");
	if (lost_its_counter(instrprof_rest(&records), header->kind))
		return CTXPROF_OK;
	do {
		const uint32_t context = (uint32_t)profile->nodes.count;
		const size_t function = profile->functions.count;

		TRY(read_counters(&records, version, guid, profile));
		if (version >= INDEXED_BITMAPS)
			TRY(read_bitmap(&records, version, profile, context));
		if (version >= INDEXED_VALUES && !skip_no_values(&records))
			TRY(instrprof_read_values(
				&records, profile, context,
				profile->functions.items[function]
					.value_sites));
	} while (instrprof_left(&records));
	return CTXPROF_OK;
}

/* Hashes all names at once, and walks the table again to find a wrong one. */
static enum ctxprof_status check_names(struct instrprof_table table,
				       struct names *names)
{
	struct instrprof_input *in = &table.payload;
	const bool changed = md5_lanes_set_guids(names);

	for (size_t i = 0; changed && i < names->list.count; i++) {
		const struct name *name = &names->list.items[i];
		const uint64_t guid = instrprof_table_next(&table);
		uint64_t size;

		instrprof_skip(in, 1, 8);
		size = instrprof_take(in, 8);
		instrprof_skip(in, 1, name->length);
		if (name->guid != guid)
			return instrprof_corrupt(
				in,
				"expected a name with the GUID 0x%016" PRIx64
				", found one with 0x%016" PRIx64,
				guid, name->guid);
		instrprof_skip(in, 1, size);
	}
	names->proven = true;
	return names_index(names) ? CTXPROF_OK : fail_nomem(in->err);
}

static bool read_trace(struct instrprof_input *in,
		       struct instrprof_trace *trace, struct profile *profile)
{
	const uint64_t weight = instrprof_take(in, 8);
	const uint64_t length = instrprof_take(in, 8);
	struct instrprof_input guids =
		instrprof_section(in, length, 8, "trace");

	if (!instrprof_trace_start(trace))
		return false;
	while (instrprof_left(&guids))
		if (!array_push(&trace->words, instrprof_take(&guids, 8)))
			return false;
	return instrprof_add_trace(profile, trace, weight);
}

static enum ctxprof_status read_traces(struct instrprof_input in,
				       uint64_t longest,
				       struct profile *profile)
{
	struct instrprof_trace trace = { .longest = longest };
	uint64_t count = instrprof_take(&in, 8);
	bool whole = instrprof_add_traces_seen(profile, instrprof_take(&in, 8));

	for (; whole && count && !instrprof_status(&in); count--)
		whole = read_trace(&in, &trace, profile);
	free(trace.words.items);
	return whole ? instrprof_status(&in) : fail_nomem(in.err);
}

static enum ctxprof_status read_sections(const struct instrprof_input *file,
					 const struct header *header,
					 const struct format_options *options,
					 struct profile *profile)
{
	struct instrprof_input in;

	if (header->memprof && header->kind & KIND_MEMPROF)
		TRY(memprof_read(
			instrprof_seek(file, header->memprof, "memprof"),
			&profile->metadata));
	if (header->ids) {
		in = instrprof_seek(file, header->ids, "binary ids");
		TRY(instrprof_read_binary_ids(instrprof_sized(&in), profile));
	}
	if (header->vtables) {
		in = instrprof_seek(file, header->vtables, "vtable names");
		TRY(instrprof_read_vtables(instrprof_sized(&in), profile));
	}
	if (header->traces && header->kind & KIND_TEMPORAL)
		TRY(read_traces(instrprof_seek(file, header->traces, "traces"),
				options->trace_length, profile));
	return CTXPROF_OK;
}

static enum ctxprof_status read_profdata(struct format_reader *reader,
					 void **state, struct bytes bytes,
					 struct ctxprof_error *err)
{
	struct instrprof_input in = { .cursor.bytes = bytes,
				      .section = "header",
				      .err = err };
	struct profile *profile = format_reader_blank(reader);
	struct instrprof_table table;
	struct header header = { 0 };

	(void)state;
	if (!profile)
		return fail_nomem(err);
	if (is_sample_profile(bytes))
		return instrprof_refuse_samples(err);
	TRY(read_header(&in, &header));
	in.section = "functions";
	TRY(instrprof_table_open(&table, &in, header.buckets));
	for (struct instrprof_table rest = table; rest.left;)
		TRY(read_entry(&rest, &header, profile));
	TRY(check_names(table, &profile->names));
	TRY(read_sections(&in, &header, format_reader_options(reader),
			  profile));
	profile->series.kind =
		header.kind & ~(uint32_t)(KIND_SECTIONS | KIND_CORRELATED);
	if (!profile->functions.count && header.kind & KIND_MEMPROF)
		profile->series.kind = KIND_MEMPROF;
	if (!instrprof_add_indexed_version(profile, header.version) ||
	    !metadata_seal(profile->metadata))
		return fail_nomem(err);

	/* Here ids are sorted, so among several none is the program's own. */
	if (metadata_count(profile->metadata, METADATA_BINARY_ID) > 1)
		*profile->series.build = '\0';
	return CTXPROF_OK;
}

const struct format format_profdata = {
	.name = "profdata",
	.matches = matches,
	.read = read_profdata,
};
