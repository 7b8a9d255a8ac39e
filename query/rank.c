#include "query/rank.h"

#include "store/model/count.h"

#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
	const struct query_rank *a = left, *b = right;

	if (a->key != b->key)
		return COMPARE(b->key, a->key);
	if (a->second != b->second)
		return COMPARE(b->second, a->second);
	return COMPARE(a->position, b->position);
}

/* How many of the greatest it takes to fill the page. */
static uint64_t needed(const struct query_ranking *ranking)
{
	const struct query_page page = ranking->page;

	return page.limit ? count_add(page.offset, page.limit) : UINT64_MAX;
}

static void cut(struct query_ranking *ranking)
{
	const uint64_t kept = needed(ranking);

	if (ranking->list.count)
		qsort(ranking->list.items, ranking->list.count,
		      sizeof(*ranking->list.items), compare);
	if (ranking->list.count > kept) {
		ranking->list.count = kept;
		ranking->floor = ranking->list.items[kept - 1].key;
	}
}

void query_ranking_offer(struct query_ranking *ranking, uint64_t key,
			 uint64_t second, size_t position)
{
	const struct query_rank rank = { ranking->reverse ? ~key : key, second,
					 position };

	ranking->offered++;
	if (rank.key < ranking->floor)
		return;
	ranking->failed |= !array_push(&ranking->list, rank);
	if (ranking->list.count / 2 > needed(ranking))
		cut(ranking);
}

enum ctxprof_status query_ranking_finish(struct query_ranking *ranking,
					 struct ctxprof_error *err)
{
	const uint64_t skipped = ranking->page.offset;
	struct query_rank *ranks = ranking->list.items;

	cut(ranking);
	if (skipped >= ranking->list.count) {
		ranking->list.count = 0;
	} else if (skipped) {
		ranking->list.count -= skipped;
		memmove(ranks, ranks + skipped,
			ranking->list.count * sizeof(*ranks));
	}
	if (ranking->reverse)
		array_each(rank, &ranking->list)
			rank->key = ~rank->key;
	return ranking->failed ? fail_nomem(err) : CTXPROF_OK;
}
