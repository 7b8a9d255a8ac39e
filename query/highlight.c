#include "query/highlight.h"

#include <stdlib.h>

enum ctxprof_status query_highlight(struct query_highlight *highlight,
				    const struct query_walk *walk,
				    const struct profile *profile,
				    const struct query_weight *weights,
				    enum query_measure measure,
				    const char *text, struct ctxprof_error *err)
{
	uint64_t *matched;

	TRY(query_profile_fits(walk->namer, profile, text, &highlight->fits,
			       err));
	matched = highlight->matched =
		calloc(profile->nodes.count + 1, sizeof(*matched));
	if (!matched)
		return fail_nomem(err);
	/* Children come after their parents. */
	for (size_t i = profile->nodes.count; i--;) {
		const struct node *node = &profile->nodes.items[i];
		const uint32_t level = walk->places.items[i].level;

		if (!level)
			continue;
		if (highlight->fits[node->target])
			matched[i] = weights[i].all[measure];
		counts_add(level == 1 ? &highlight->total
				      : &matched[node->parent],
			   &matched[i], 1);
	}
	return CTXPROF_OK;
}

void query_highlight_release(struct query_highlight *highlight)
{
	free(highlight->fits);
	free(highlight->matched);
}
