#include "store/format/instrprof/summary.h"

#include <stdlib.h>

/* Shares of the total, in millionths. */
static const uint32_t cutoffs[] = { 10000,  100000, 200000, 300000,
				    400000, 500000, 600000, 700000,
				    800000, 900000, 950000, 990000,
				    999000, 999900, 999990, 999999 };

/* In the order of the file. */
enum field {
	FUNCTIONS,
	BLOCKS,
	MAX_FIRST,
	MAX,
	MAX_LATER,
	TOTAL,
	FIELDS
};

struct summary {
	uint64_t fields[FIELDS];
	uint64_t *counts; /* all that are not zero */
	size_t count;
};

static void add_context(struct summary *summary, const uint64_t *cells,
			uint32_t length)
{
	uint64_t *fields = summary->fields;

	fields[FUNCTIONS]++;
	fields[BLOCKS] += length;
	for (uint32_t i = 0; i < length; i++) {
		uint64_t *greatest = &fields[i ? MAX_LATER : MAX_FIRST];

		if (cells[i] > *greatest)
			*greatest = cells[i];
		fields[TOTAL] = count_add(fields[TOTAL], cells[i]);
		summary->counts[summary->count] = cells[i];
		summary->count += !!cells[i];
	}
}

/* A radix sort, since qsort() here would be half the time of an export. */
static const uint64_t *sort_counts(uint64_t *counts, uint64_t *spare,
				   size_t count, uint64_t greatest)
{
	for (unsigned shift = 0; shift < 64 && greatest >> shift; shift += 8) {
		size_t places[257] = { 0 };
		uint64_t *sorted = spare;

		for (size_t i = 0; i < count; i++)
			places[(counts[i] >> shift & 0xff) + 1]++;
		for (size_t digit = 1; digit < 256; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			sorted[places[counts[i] >> shift & 0xff]++] = counts[i];
		spare = counts;
		counts = sorted;
	}
	return counts;
}

/* For each cutoff: the least count, and how many, that it takes to reach it. */
static void put_cutoffs(struct buffer *file, const uint64_t *sorted,
			size_t count, uint64_t total)
{
	uint64_t sum = 0, least = 0;
	size_t left = count;

	for (size_t i = 0; i < ARRAY_LENGTH(cutoffs); i++) {
		const uint64_t wanted = total / 1000000 * cutoffs[i] +
					total % 1000000 * cutoffs[i] / 1000000;

		while (left && (sum < wanted || sorted[left - 1] == least)) {
			least = sorted[--left];
			sum = count_add(sum, least);
		}
		buffer_put64(file, cutoffs[i]);
		buffer_put64(file, least);
		buffer_put64(file, count - left);
	}
}

void instrprof_put_summary(struct buffer *file,
			   const struct instrprof_selection *selection,
			   bool sensitive)
{
	const struct profile *profile = selection->profile;
	struct summary summary = {
		.counts = reallocarray(NULL, profile->cells.count + 1,
				       2 * sizeof(uint64_t)),
	};
	uint64_t *fields = summary.fields;

	if (!summary.counts) {
		file->failed = true;
		return;
	}
	array_each(context, &selection->contexts) {
		const struct node *node = &profile->nodes.items[*context];
		const struct function *function = node_function(profile, node);

		/* As LLVM does, even where the bit is part of a digest. */
		if (!function->mark &&
		    (function->shape >> CSIR_BIT & 1) == sensitive)
			add_context(&summary, node_cells(profile, node),
				    function->counters);
	}
	fields[MAX] = fields[fields[MAX_FIRST] > fields[MAX_LATER] ? MAX_FIRST
								   : MAX_LATER];
	buffer_put64(file, FIELDS);
	buffer_put64(file, ARRAY_LENGTH(cutoffs));
	for (int i = 0; i < FIELDS; i++)
		buffer_put64(file, fields[i]);
	put_cutoffs(file,
		    sort_counts(summary.counts, summary.counts + summary.count,
				summary.count, fields[MAX]),
		    summary.count, fields[TOTAL]);
	free(summary.counts);
}
