/*
 * The structure of a raw profile. A process writes a segment for its program
 * and for each instrumented library: a header, then copies of the sections that
 * its instrumentation keeps in memory, then value profiles.
 */
#ifndef STORE_FORMAT_INSTRPROF_SEGMENT_H
#define STORE_FORMAT_INSTRPROF_SEGMENT_H

#include "store/format/instrprof/symfile.h"

/* The header of the newest version; older ones lack some fields. */
enum profraw_field {
	PROFRAW_MAGIC,
	PROFRAW_VERSION,
	PROFRAW_IDS_SIZE,
	PROFRAW_RECORDS,
	PROFRAW_RECORDS_PADDING,
	PROFRAW_COUNTERS,
	PROFRAW_COUNTERS_PADDING,
	PROFRAW_BITMAPS_SIZE,
	PROFRAW_BITMAPS_PADDING,
	PROFRAW_UNIFORMS,
	PROFRAW_UNIFORMS_PADDING,
	PROFRAW_UNIFORMS_DELTA,
	PROFRAW_NAMES_SIZE,
	PROFRAW_COUNTERS_DELTA,
	PROFRAW_BITMAPS_DELTA,
	PROFRAW_NAMES_ADDRESS,
	PROFRAW_VTABLES,
	PROFRAW_VTABLE_NAMES_SIZE,
	PROFRAW_LAST_VALUE_KIND,
	PROFRAW_FIELDS
};

#define PROFRAW_MAX_RECORD 72 /* bytes */
#define PROFRAW_MAX_SEGMENTS 65536

/* Ends a message about records that make no sense. */
#define PROFRAW_MIXED                                                         \
	"; the file is damaged, or its program mixes objects from different " \
	"releases of LLVM"

struct instrprof_segment {
	uint64_t header[PROFRAW_FIELDS];
	unsigned version;
	unsigned record_version; /* differs where a symbol file has them */
	uint32_t kind;		 /* of its series */
	bool temporal;	     /* counters start with the time of first entry */
	size_t pointer_size; /* 4 or 8 */
	size_t counter_size; /* 1 or 8 */
	size_t record_size;

	/* In a record: two pointers that change from run to run. */
	size_t pointers_at;

	struct instrprof_input ids, records, counters, bitmaps, names, vtables,
		vtable_names, values;
};

/* One function of a segment. Offsets are in their sections, and unchecked. */
struct instrprof_segment_record {
	uint64_t guid, hash;
	uint64_t counters_at, bitmap_at;
	uint32_t counters, bitmap_bytes;
	uint32_t value_sites[VALUE_KINDS];
};

bool instrprof_segment_matches(struct bytes bytes);

/*
 * Find the sections of the segment that `in` stands at, and step over it. A
 * correlated one takes its records and names from `symfiles`.
 */
enum ctxprof_status instrprof_segment_open(struct instrprof_segment *segment,
					   struct instrprof_input *in,
					   struct symfile_set *symfiles);

void instrprof_segment_record(const struct instrprof_segment *segment,
			      size_t number,
			      struct instrprof_segment_record *record);

/* Tell `profile` which compilers write such a segment. False without memory. */
bool instrprof_segment_add_versions(const struct instrprof_segment *segment,
				    struct profile *profile);

static inline const uint8_t *
instrprof_segment_record_bytes(const struct instrprof_segment *segment,
			       size_t number)
{
	return instrprof_rest(&segment->records).data +
	       number * segment->record_size;
}

static inline uint64_t
instrprof_segment_guid(const struct instrprof_segment *segment, size_t number)
{
	return instrprof_load(instrprof_segment_record_bytes(segment, number),
			      8, segment->records.big_endian);
}

/* Where that function was in this run, or 0. */
static inline uint64_t
instrprof_segment_address(const struct instrprof_segment *segment,
			  size_t number)
{
	return instrprof_load(instrprof_segment_record_bytes(segment, number) +
				      segment->pointers_at,
			      segment->pointer_size,
			      segment->records.big_endian);
}

#endif
