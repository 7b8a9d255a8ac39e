/*
 * A baseline is the profile's stats, and then each count that is not zero,
 * under a hash of its place in the forest.
 */
#include "store/model/baseline.h"

#include "base/sort.h"

#include <stdlib.h>
#include <sys/param.h>

struct baseline_header {
	uint64_t profiles, folded, spilled, samples;
};

/* Clang's runtime may drop a rare value from a pool, so tallies can fall. */
#define KEY_IS_COUNTER 1

/* Lists the cells that are not zero: their keys, and their positions. */
static bool list_cells(const struct profile *profile, keyed_array *cells)
{
	uint64_t *paths = calloc(profile->nodes.count + 1, sizeof(*paths));
	bool done = paths;

	for (size_t i = 0; done && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const bool context = node_is_context(node);
		const uint32_t width = node_width(profile, node);
		const uint64_t step = hash_mix(
			context ? function_key(node_function(profile, node))
				: node->target,
			(uint64_t)node->kind << 32 | node->site);

		paths[i] = hash_mix(
			node->parent == NO_INDEX ? 0 : paths[node->parent],
			step);
		for (uint32_t k = 0; done && k < width; k++) {
			const struct keyed cell = {
				hash_mix(paths[i], k) << 1 |
					(context ? KEY_IS_COUNTER : 0),
				node->cell + k,
			};

			done = !profile->cells.items[cell.value] ||
			       array_push(cells, cell);
		}
	}
	free(paths);
	return done;
}

void baseline_encode(const struct profile *profile, struct buffer *out)
{
	const struct baseline_header header = { profile->stats.profiles,
						profile->stats.folded,
						profile->stats.spilled,
						profile->stats.samples };
	keyed_array cells = { 0 };

	out->failed |= !list_cells(profile, &cells);
	array_each(cell, &cells)
		cell->value = profile->cells.items[cell->value];
	buffer_put(out, &header, sizeof(header));
	if (cells.count)
		buffer_put(out, cells.items,
			   cells.count * sizeof(*cells.items));
	free(cells.items);
}

/* Leaves in `counts` what each cell has gained. A key may repeat. */
static void compare(const keyed_array *cells, keyed_array *old,
		    uint64_t *counts, struct growth *growth)
{
	array_each(cell, cells) {
		uint64_t *count = &counts[cell->value];

		for (size_t i = keys_seek(old, cell->key);
		     i < old->count && old->items[i].key == cell->key; i++) {
			const uint64_t both = MIN(*count, old->items[i].value);

			*count -= both;
			old->items[i].value -= both;
		}
		growth->gained |= *count != 0;
	}
	array_each(cell, old)
		growth->lost |= cell->value && cell->key & KEY_IS_COUNTER;
}

static void subtract_stats(struct stats *stats, struct bytes baseline)
{
	struct baseline_header header;

	memcpy(&header, baseline.data, sizeof(header));
	stats->profiles -= MIN(stats->profiles - 1, header.profiles);
	stats->folded -= MIN(stats->folded, header.folded);
	stats->spilled -= MIN(stats->spilled, header.spilled);
	stats->samples -= MIN(stats->samples, header.samples);
}

bool baseline_subtract(struct profile *profile, struct bytes baseline,
		       struct growth *growth)
{
	const size_t start = sizeof(struct baseline_header);
	const size_t size = profile->cells.count * sizeof(uint64_t);
	const size_t count = (baseline.size - start) / sizeof(struct keyed);
	keyed_array cells = { 0 }, old = { 0 };
	uint64_t *rest = malloc(size + 1);
	bool done = rest && array_reserve(&old, count + 1) &&
		    list_cells(profile, &cells);

	*growth = (struct growth){ 0 };
	if (done) {
		memcpy(old.items, baseline.data + start,
		       count * sizeof(*old.items));
		old.count = count;
		done = sort_keyed(old.items, count);
	}
	if (done) {
		if (size)
			memcpy(rest, profile->cells.items, size);
		compare(&cells, &old, rest, growth);
	}
	if (growth->gained && !growth->lost) {
		memcpy(profile->cells.items, rest, size);
		subtract_stats(&profile->stats, baseline);
	}
	free(rest);
	free(cells.items);
	free(old.items);
	return done;
}
