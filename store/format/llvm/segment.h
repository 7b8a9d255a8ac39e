/*
 * The structure of a raw profile. A process writes a segment for its program
 * and for each instrumented library: a header, then copies of the sections that
 * its instrumentation keeps in memory, then value profiles.
 */
#ifndef STORE_FORMAT_LLVM_SEGMENT_H
#define STORE_FORMAT_LLVM_SEGMENT_H

#include "store/format/llvm/input.h"

/* The header of the newest version; older ones lack some fields. */
enum ctxprof_profraw_field {
	CTXPROF_PROFRAW_MAGIC,
	CTXPROF_PROFRAW_VERSION,
	CTXPROF_PROFRAW_IDS_SIZE,
	CTXPROF_PROFRAW_RECORDS,
	CTXPROF_PROFRAW_RECORDS_PADDING,
	CTXPROF_PROFRAW_COUNTERS,
	CTXPROF_PROFRAW_COUNTERS_PADDING,
	CTXPROF_PROFRAW_BITMAPS_SIZE,
	CTXPROF_PROFRAW_BITMAPS_PADDING,
	CTXPROF_PROFRAW_UNIFORMS,
	CTXPROF_PROFRAW_UNIFORMS_PADDING,
	CTXPROF_PROFRAW_UNIFORMS_DELTA,
	CTXPROF_PROFRAW_NAMES_SIZE,
	CTXPROF_PROFRAW_COUNTERS_DELTA,
	CTXPROF_PROFRAW_BITMAPS_DELTA,
	CTXPROF_PROFRAW_NAMES_ADDRESS,
	CTXPROF_PROFRAW_VTABLES,
	CTXPROF_PROFRAW_VTABLE_NAMES_SIZE,
	CTXPROF_PROFRAW_LAST_VALUE_KIND,
	CTXPROF_PROFRAW_FIELDS
};

#define CTXPROF_PROFRAW_MAX_RECORD 72 /* bytes */
#define CTXPROF_PROFRAW_MAX_SEGMENTS 65536

/* Ends a message about records that make no sense. */
#define CTXPROF_PROFRAW_MIXED                                                 \
	"; the file is damaged, or its program mixes objects from different " \
	"releases of LLVM"

struct ctxprof_segment {
	uint64_t header[CTXPROF_PROFRAW_FIELDS];
	unsigned version;
	uint32_t kind;	     /* of its series */
	bool temporal;	     /* counters start with the time of first entry */
	size_t pointer_size; /* 4 or 8 */
	size_t counter_size; /* 1 or 8 */
	size_t record_size;

	/* In a record: two pointers that change from run to run. */
	size_t pointers_at;

	struct ctxprof_llvm_input ids, records, counters, bitmaps, names,
		vtables, vtable_names, values;
};

/* One function of a segment. Offsets are in their sections, and unchecked. */
struct ctxprof_segment_record {
	uint64_t guid, hash;
	uint64_t counters_at, bitmap_at;
	uint32_t counters, bitmap_bytes;
	uint32_t value_sites[CTXPROF_VALUE_KINDS];
};

bool ctxprof_segment_matches(struct ctxprof_bytes bytes);

/* Find the sections of the segment that `in` stands at, and step over it. */
enum ctxprof_status ctxprof_segment_open(struct ctxprof_segment *segment,
					 struct ctxprof_llvm_input *in);

void ctxprof_segment_record(const struct ctxprof_segment *segment,
			    size_t number,
			    struct ctxprof_segment_record *record);

/* Tell `profile` which compilers write such a segment. False without memory. */
bool ctxprof_segment_add_versions(const struct ctxprof_segment *segment,
				  struct ctxprof_profile *profile);

static inline const uint8_t *
ctxprof_segment_record_bytes(const struct ctxprof_segment *segment,
			     size_t number)
{
	return ctxprof_llvm_rest(&segment->records).data +
	       number * segment->record_size;
}

static inline uint64_t
ctxprof_segment_guid(const struct ctxprof_segment *segment, size_t number)
{
	return ctxprof_llvm_load(ctxprof_segment_record_bytes(segment, number),
				 8, segment->records.big_endian);
}

/* Where that function was in this run, or 0. */
static inline uint64_t
ctxprof_segment_address(const struct ctxprof_segment *segment, size_t number)
{
	return ctxprof_llvm_load(ctxprof_segment_record_bytes(segment, number) +
					 segment->pointers_at,
				 segment->pointer_size,
				 segment->records.big_endian);
}

#endif
