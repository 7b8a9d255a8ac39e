#include "query/inlined.h"

#include "query/source/coverage.h"
#include "query/summary.h"

#include <stdlib.h>

struct host_search {
	struct query_maps *maps;
	struct key_map *hosts;
};

static bool add_host(void *context, const struct query_code *code)
{
	const struct host_search *search = context;

	return query_maps_expect(search->maps,
				 key_map_put(search->hosts, code->guid, 0));
}

void query_find_hosts(struct query_maps *maps, const struct key_map *guids,
		      struct key_map *hosts)
{
	query_maps_list(maps);
	array_each(module, &maps->modules)
		query_maps_each_code(maps, module, guids, add_host,
				     &(struct host_search){ maps, hosts });
}

enum ctxprof_status query_load_set(struct db_view *view,
				   const struct key_map *guids, unsigned flags,
				   struct profile *profile,
				   struct ctxprof_error *err)
{
	uint64_t *list = calloc(guids->entries.count + 1, sizeof(*list));
	enum ctxprof_status status;

	if (!list)
		return fail_nomem(err);
	for (size_t i = 0; i < guids->entries.count; i++)
		list[i] = guids->entries.items[i].key;
	profile_clear(profile);
	status = db_view_load_functions(view, list, guids->entries.count,
					flags | DB_LOAD_HASHES, profile, err);
	free(list);
	return status;
}

/* The first frame that is an inlined copy of a function, or 0. */
static uint32_t first_copy(const struct query_code *code, uint64_t guid)
{
	for (uint32_t frame = 1; code && frame < code->raw->frames.count;
	     frame++)
		if (query_frame_guid(code, frame) == guid)
			return frame;
	return 0;
}

static bool count_host(struct query_coverage *coverage,
		       const struct query_evidence *evidence, uint64_t guid,
		       struct query_inlined *inlined)
{
	const struct query_code *code = evidence->code;
	const struct raw_source_frame *call =
		&code->frames[first_copy(code, guid)];
	struct query_source_function *counted;
	struct query_host *host = NULL;

	query_coverage_add(coverage, evidence);
	counted = query_coverage_function(coverage, guid);
	if (!counted || !counted->inlined_entries)
		return true;
	array_each(known, &inlined->hosts)
		host = known->guid == code->guid ? known : host;
	if (!host) {
		if (!array_push(
			    &inlined->hosts,
			    (struct query_host){ .guid = code->guid,
						 .call = query_unit_location(
							 code->unit, call->file,
							 call->line) }))
			return false;
		host = &inlined->hosts.items[inlined->hosts.count - 1];
	}
	host->entries = count_add(host->entries, counted->inlined_entries);
	host->cost = count_add(host->cost, counted->cost);
	inlined->entries =
		count_add(inlined->entries, counted->inlined_entries);
	inlined->cost = count_add(inlined->cost, counted->cost);
	counted->inlined_entries = counted->cost = 0;
	return true;
}

static int compare_hosts(const void *left, const void *right)
{
	const struct query_host *a = left, *b = right;

	return COMPARE(b->cost, a->cost) ?: COMPARE(a->guid, b->guid);
}

enum ctxprof_status query_count_inlined(struct query_maps *maps,
					const struct profile *profile,
					uint64_t guid,
					struct query_inlined *inlined,
					struct ctxprof_error *err)
{
	struct key_map wanted = { 0 };
	struct query_coverage coverage = { .maps = maps,
					   .guids = &wanted,
					   .without_lines = true };
	struct query_summary summary = { 0 };
	bool fine = key_map_put(&wanted, guid, 0) &&
		    !query_summary_init(&summary, profile, err);

	for (size_t i = 0; fine && i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		struct query_evidence evidence = {
			.counters = summary.functions[i].counters
		};

		if (function->guid == guid || !summary.functions[i].sum)
			continue;
		evidence.code = query_maps_code(maps, function);
		if (evidence.code && first_copy(evidence.code, guid))
			fine = count_host(&coverage, &evidence, guid, inlined);
	}
	if (inlined->hosts.count)
		qsort(inlined->hosts.items, inlined->hosts.count,
		      sizeof(struct query_host), compare_hosts);
	query_summary_release(&summary);
	query_coverage_release(&coverage);
	key_map_release(&wanted);
	query_maps_expect(maps, fine);
	return query_maps_check(maps, err);
}

enum ctxprof_status query_find_inlined(struct query_maps *maps, uint64_t guid,
				       struct query_inlined *inlined,
				       struct ctxprof_error *err)
{
	struct key_map wanted = { 0 }, hosts = { 0 };
	struct profile profile = { 0 };
	enum ctxprof_status status;

	inlined->hosts.count = inlined->entries = inlined->cost = 0;
	if (!(query_maps_uses(maps, guid) & SOURCE_INLINED))
		return query_maps_check(maps, err);
	query_maps_expect(maps, key_map_put(&wanted, guid, 0));
	query_find_hosts(maps, &wanted, &hosts);
	status = query_load_set(maps->scope->view, &hosts, DB_LOAD_UNSORTED,
				&profile, err)
			 ?: query_count_inlined(maps, &profile, guid, inlined,
						err);
	profile_release(&profile);
	key_map_release(&wanted);
	key_map_release(&hosts);
	return status;
}
