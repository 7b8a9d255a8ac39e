#include "query/rank.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
	const struct query_rank *a = left, *b = right;

	if (a->key != b->key)
		return COMPARE(b->key, a->key);
	if (a->second != b->second)
		return COMPARE(b->second, a->second);
	return COMPARE(a->position, b->position);
}

static void cut(struct query_ranking *ranking)
{
	if (ranking->list.count)
		qsort(ranking->list.items, ranking->list.count,
		      sizeof(*ranking->list.items), compare);
	if (ranking->limit && ranking->list.count > ranking->limit) {
		ranking->list.count = ranking->limit;
		ranking->floor = ranking->list.items[ranking->limit - 1].key;
	}
}

void query_ranking_offer(struct query_ranking *ranking, uint64_t key,
			 uint64_t second, size_t position)
{
	const struct query_rank rank = { key, second, position };

	ranking->offered++;
	if (key < ranking->floor)
		return;
	ranking->failed |= !array_push(&ranking->list, rank);
	if (ranking->limit && ranking->list.count / 2 > ranking->limit)
		cut(ranking);
}

enum ctxprof_status query_ranking_finish(struct query_ranking *ranking,
					 struct ctxprof_error *err)
{
	cut(ranking);
	return ranking->failed ? fail_nomem(err) : CTXPROF_OK;
}
