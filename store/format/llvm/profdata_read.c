/* Reading indexed profiles. */
#include "store/format/format.h"
#include "store/format/llvm/build.h"
#include "store/format/llvm/memprof.h"
#include "store/format/llvm/version.h"

#include <inttypes.h>
#include <stdlib.h>

/* Offsets are 0 where a file has no such section. */
struct header {
	unsigned version;
	uint32_t kind;
	uint64_t buckets, memprof, ids, traces, vtables;
};

/* LLVM's binary ones start with "SPROF42" and a format, in LEB128. */
static bool is_sample_profile(struct ctxprof_bytes bytes)
{
	return bytes.size >= 9 &&
	       (!memcmp(bytes.data + 2, "\xd0\xb1\xf4\xc9\x94\xa8\x53", 7) ||
		!memcmp(bytes.data, "adcg*704", 8));
}

static bool matches(struct ctxprof_bytes bytes)
{
	return is_sample_profile(bytes) ||
	       (bytes.size >= 8 &&
		ctxprof_load64(bytes.data) == CTXPROF_LLVM_INDEXED_MAGIC);
}

static void skip_summary(struct ctxprof_llvm_input *in)
{
	const uint64_t fields = ctxprof_llvm_take(in, 8);
	const uint64_t cutoffs = ctxprof_llvm_take(in, 8);

	ctxprof_llvm_section(in, fields, 8, "summary");
	ctxprof_llvm_section(in, cutoffs, 24, "summary");
}

static enum ctxprof_status read_header(struct ctxprof_llvm_input *in,
				       struct header *header)
{
	uint64_t word;

	ctxprof_llvm_skip(in, 1, 8);
	word = ctxprof_llvm_take(in, 8);
	header->version = (uint32_t)word;
	header->kind = (uint32_t)(word >> CTXPROF_LLVM_KIND_SHIFT);
	if (!header->version || header->version > CTXPROF_INDEXED_NEWEST ||
	    word != ((uint64_t)header->kind << CTXPROF_LLVM_KIND_SHIFT |
		     header->version))
		return ctxprof_llvm_fail(
			in, CTXPROF_UNSUPPORTED,
			"expected indexed version 1 to %d of a known kind, "
			"found version %u in 0x%016" PRIx64 "; keep the file, "
			"and add it again with a newer ctxprof",
			CTXPROF_INDEXED_NEWEST, header->version, word);
	ctxprof_llvm_skip(in, 1, 8);
	word = ctxprof_llvm_take(in, 8);
	if (word)
		return ctxprof_llvm_corrupt(
			in, "expected hash type 0 (MD5), found %" PRIu64, word);
	header->buckets = ctxprof_llvm_take(in, 8);
	if (header->version >= CTXPROF_INDEXED_MEMPROF)
		header->memprof = ctxprof_llvm_take(in, 8);
	if (header->version >= CTXPROF_INDEXED_BINARY_IDS)
		header->ids = ctxprof_llvm_take(in, 8);
	if (header->version >= CTXPROF_INDEXED_TRACES)
		header->traces = ctxprof_llvm_take(in, 8);
	if (header->version >= CTXPROF_INDEXED_VTABLES)
		header->vtables = ctxprof_llvm_take(in, 8);
	if (header->version >= CTXPROF_INDEXED_SUMMARY) {
		skip_summary(in);
		if (header->kind & CTXPROF_KIND_CSIR)
			skip_summary(in);
	}
	return ctxprof_llvm_status(in);
}

static enum ctxprof_status read_counters(struct ctxprof_llvm_input *in,
					 unsigned version, uint64_t guid,
					 struct ctxprof_profile *profile)
{
	const uint32_t context = (uint32_t)profile->nodes.count;
	const uint64_t hash = ctxprof_llvm_take(in, 8);
	const uint64_t count = version >= CTXPROF_INDEXED_HASHES
				       ? ctxprof_llvm_take(in, 8)
				       : ctxprof_llvm_left(in) / 8;
	const uint8_t *counts = ctxprof_llvm_rest(in).data;
	uint64_t *cells;

	if (!ctxprof_llvm_skip(in, count, 8))
		return CTXPROF_CORRUPT;
	if (ctxprof_llvm_add_function(profile, guid, hash, count, in->err))
		return ctxprof_llvm_locate(in);
	cells = ctxprof_node_cells(profile, &profile->nodes.items[context]);
	for (uint64_t i = 0; i < count; i++)
		cells[i] = ctxprof_load64(counts + 8 * i);
	ctxprof_llvm_find_mark(profile, context);
	return CTXPROF_OK;
}

static enum ctxprof_status read_bitmap(struct ctxprof_llvm_input *in,
				       unsigned version,
				       struct ctxprof_profile *profile,
				       uint32_t context)
{
	const size_t stride = version >= CTXPROF_INDEXED_PACKED ? 1 : 8;
	uint64_t size = ctxprof_llvm_take(in, 8);
	const struct ctxprof_llvm_input bitmap =
		ctxprof_llvm_section(in, size, stride, "bitmap");

	CTXPROF_TRY(ctxprof_llvm_status(in));
	if (ctxprof_llvm_check_function(profile, 1, size, in->err))
		return ctxprof_llvm_locate(in);
	ctxprof_node_function(profile, &profile->nodes.items[context])
		->bitmap_bytes = (uint32_t)size;
	if (version >= CTXPROF_INDEXED_PACKED) {
		ctxprof_llvm_skip(in, 1, ctxprof_llvm_padding(size));
		size = ctxprof_llvm_take(in, 8); /* which GPU blocks diverge */
		ctxprof_llvm_skip(in, 1, size);
		ctxprof_llvm_skip(in, 1, ctxprof_llvm_padding(size));
	}
	CTXPROF_TRY(ctxprof_llvm_status(in));
	return ctxprof_llvm_read_bitmap(bitmap, stride, profile, context);
}

/* A name, then a record for each hash that it has. */
static enum ctxprof_status read_entry(struct ctxprof_llvm_table *table,
				      unsigned version,
				      struct ctxprof_profile *profile)
{
	struct ctxprof_llvm_input *in = &table->payload, records;
	const uint64_t guid = ctxprof_llvm_table_next(table);
	const uint64_t length = ctxprof_llvm_take(in, 8);
	const uint64_t size = ctxprof_llvm_take(in, 8);
	const struct ctxprof_span name = {
		(const char *)ctxprof_llvm_rest(in).data, length
	};

	if (!ctxprof_llvm_skip(in, 1, length))
		return CTXPROF_CORRUPT;
	if (ctxprof_llvm_check_name(name, in->err))
		return ctxprof_llvm_locate(in);
	if (ctxprof_guid(name) != guid)
		return ctxprof_llvm_corrupt(
			in,
			"expected a name with the GUID 0x%016" PRIx64
			", found one with 0x%016" PRIx64,
			guid, ctxprof_guid(name));
	if (!ctxprof_names_set(&profile->names, guid, name))
		return ctxprof_fail_nomem(in->err);
	records = ctxprof_llvm_section(in, 1, size, "function");
	do {
		const uint32_t context = (uint32_t)profile->nodes.count;
		const size_t function = profile->functions.count;

		CTXPROF_TRY(read_counters(&records, version, guid, profile));
		if (version >= CTXPROF_INDEXED_BITMAPS)
			CTXPROF_TRY(read_bitmap(&records, version, profile,
						context));
		if (version >= CTXPROF_INDEXED_VALUES)
			CTXPROF_TRY(ctxprof_llvm_read_values(
				&records, profile, context,
				profile->functions.items[function]
					.value_sites));
	} while (ctxprof_llvm_left(&records));
	return CTXPROF_OK;
}

static bool read_trace(struct ctxprof_llvm_input *in,
		       struct ctxprof_llvm_trace *trace,
		       struct ctxprof_profile *profile)
{
	const uint64_t weight = ctxprof_llvm_take(in, 8);
	const uint64_t length = ctxprof_llvm_take(in, 8);
	struct ctxprof_llvm_input guids =
		ctxprof_llvm_section(in, length, 8, "trace");

	if (!ctxprof_llvm_trace_start(trace))
		return false;
	while (ctxprof_llvm_left(&guids))
		if (!ctxprof_array_push(&trace->words,
					ctxprof_llvm_take(&guids, 8)))
			return false;
	return ctxprof_llvm_add_trace(profile, trace, weight);
}

static enum ctxprof_status read_traces(struct ctxprof_llvm_input in,
				       struct ctxprof_profile *profile)
{
	struct ctxprof_llvm_trace trace = { 0 };
	uint64_t count = ctxprof_llvm_take(&in, 8);
	bool whole = ctxprof_llvm_add_traces_seen(profile,
						  ctxprof_llvm_take(&in, 8));

	for (; whole && count && !ctxprof_llvm_status(&in); count--)
		whole = read_trace(&in, &trace, profile);
	free(trace.words.items);
	return whole ? ctxprof_llvm_status(&in) : ctxprof_fail_nomem(in.err);
}

static enum ctxprof_status read_sections(const struct ctxprof_llvm_input *file,
					 const struct header *header,
					 struct ctxprof_profile *profile)
{
	struct ctxprof_llvm_input in;

	if (header->memprof && header->kind & CTXPROF_KIND_MEMPROF)
		CTXPROF_TRY(ctxprof_memprof_read(
			ctxprof_llvm_seek(file, header->memprof, "memprof"),
			&profile->annex));
	if (header->ids) {
		in = ctxprof_llvm_seek(file, header->ids, "binary ids");
		CTXPROF_TRY(ctxprof_llvm_read_binary_ids(
			ctxprof_llvm_sized(&in), profile));
	}
	if (header->vtables) {
		in = ctxprof_llvm_seek(file, header->vtables, "vtable names");
		CTXPROF_TRY(ctxprof_llvm_read_vtables(ctxprof_llvm_sized(&in),
						      profile));
	}
	if (header->traces && header->kind & CTXPROF_KIND_TEMPORAL)
		CTXPROF_TRY(read_traces(
			ctxprof_llvm_seek(file, header->traces, "traces"),
			profile));
	return CTXPROF_OK;
}

static enum ctxprof_status read_profdata(struct ctxprof_reader *reader,
					 void **state,
					 struct ctxprof_bytes bytes,
					 struct ctxprof_error *err)
{
	struct ctxprof_llvm_input in = { .cursor.bytes = bytes,
					 .section = "header",
					 .err = err };
	struct ctxprof_profile *profile = ctxprof_reader_blank(reader);
	struct ctxprof_llvm_table table;
	struct header header = { 0 };

	(void)state;
	if (!profile)
		return ctxprof_fail_nomem(err);
	if (is_sample_profile(bytes))
		return ctxprof_llvm_refuse_samples(err);
	CTXPROF_TRY(read_header(&in, &header));
	in.section = "functions";
	CTXPROF_TRY(ctxprof_llvm_table_open(&table, &in, header.buckets));
	while (table.left)
		CTXPROF_TRY(read_entry(&table, header.version, profile));
	CTXPROF_TRY(read_sections(&in, &header, profile));
	profile->series.kind =
		header.kind &
		~(uint32_t)(CTXPROF_KIND_SECTIONS | CTXPROF_KIND_CORRELATED);
	if (!profile->functions.count && header.kind & CTXPROF_KIND_MEMPROF)
		profile->series.kind = CTXPROF_KIND_MEMPROF;
	if (!ctxprof_llvm_add_versions(profile, header.version,
				       header.version) ||
	    !ctxprof_annex_seal(profile->annex))
		return ctxprof_fail_nomem(err);

	/* Here ids are sorted, so among several none is the program's own. */
	if (ctxprof_annex_count(profile->annex, CTXPROF_FACT_BINARY_ID) > 1)
		*profile->series.build = '\0';
	return CTXPROF_OK;
}

const struct ctxprof_format ctxprof_format_profdata = {
	.name = "profdata",
	.matches = matches,
	.read = read_profdata,
};
