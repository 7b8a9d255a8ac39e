/*
 * The life of a file in a spool:
 *
 *	FOUND -> (EMPTY, IN_USE) -------------> READY -> FINISHED -> GONE
 *	           `-> RENAMED -> (HELD, IN_USE) --^
 *
 * Only files that clang's runtime writes take the lower path; see claim.c.
 */
#include "base/assert.h"
#include "base/cli/log.h"
#include "ingest/spool/internal.h"

#include <sys/param.h>

#define TO(state) (1u << SPOOL_##state)

/* What examining a file may find, whether it has been claimed or not. */
#define VERDICTS (TO(IN_USE) | TO(READY) | TO(TROUBLE) | TO(IGNORED))
#define UNCLAIMED (VERDICTS | TO(EMPTY) | TO(RENAMED))

#define LONGEST (10 * SECOND)
#define BACK_OFF (10 * MILLISECOND), LONGEST
#define GRACE SPOOL_GRACE

/* A mere reader holds the barrier too, and must not do so for good. */
#define HOLD MINUTE

/* How long a single pass waits for a writer, before and after the claim. */
#define PATIENCE (50 * MILLISECOND)
#define CLAIMED_PATIENCE (5 * SECOND)

static const struct rule {
	unsigned next; /* beside SPOOL_GONE, which may follow any */

	/* The wait for the next step doubles each time, within these bounds. */
	uint64_t shortest, longest;

	bool awaited; /* by a single pass */
} rules[SPOOL_STATES] = {
	[SPOOL_FOUND] = { UNCLAIMED, BACK_OFF, true },
	[SPOOL_EMPTY] = { UNCLAIMED, LONGEST, LONGEST, false },
	[SPOOL_IN_USE] = { UNCLAIMED, BACK_OFF, true },
	[SPOOL_RENAMED] = { VERDICTS | TO(HELD), GRACE, GRACE, true },
	[SPOOL_HELD] = { VERDICTS | TO(RENAMED), HOLD, HOLD, true },
	[SPOOL_READY] = { UNCLAIMED | TO(FINISHED), BACK_OFF, true },
	[SPOOL_FINISHED] = { TO(FINISHED) | TO(FOUND), BACK_OFF, false },
	[SPOOL_TROUBLE] = { UNCLAIMED, BACK_OFF, false },
	[SPOOL_IGNORED] = { UNCLAIMED, BACK_OFF, false },
};

void spool_set_state(struct spool_entry *entry, enum spool_state state)
{
	ASSERT(state == SPOOL_GONE || rules[entry->state].next >> state & 1);
	ASSERT(*entry->claimed ||
	       (state != SPOOL_RENAMED && state != SPOOL_HELD));
	ASSERT(state != SPOOL_READY || *entry->claimed ||
	       id_is_set(&entry->claim.id));
	entry->state = state;
}

void spool_step(struct spool *spool, struct spool_entry *entry)
{
	spool_set_state(entry, entry->state == SPOOL_FINISHED
				       ? spool_put_away(spool, entry)
				       : spool_examine(spool, entry));
}

static bool is_awaited(const struct spool_entry *entry)
{
	if (entry->state != SPOOL_IN_USE ||
	    entry->delay < (*entry->claimed ? CLAIMED_PATIENCE : PATIENCE))
		return rules[entry->state].awaited;
	cli_log("%s: left for later: a process is still using it", entry->path);
	return false;
}

void spool_postpone(struct spool *spool, struct spool_entry *entry,
		    uint64_t now)
{
	const struct rule *rule = &rules[entry->state];

	if (entry->state == SPOOL_GONE)
		return;
	entry->delay =
		MIN(MAX(2 * entry->delay, rule->shortest), rule->longest);
	entry->due = now + entry->delay;
	if (spool->options.once && !is_awaited(entry)) {
		spool->left_empty += entry->state == SPOOL_EMPTY;
		spool_set_state(entry, SPOOL_GONE);
	}
}

void spool_wake(struct spool_entry *entry)
{
	ASSERT(!*entry->claimed);
	entry->due = entry->delay = 0;
	if (entry->state == SPOOL_FINISHED)
		spool_set_state(entry, SPOOL_FOUND);
}

enum spool_state spool_trouble(struct spool *spool, struct spool_entry *entry,
			       const char *what, const char *why)
{
	if (!entry->told) {
		cli_log("%s: %s: %s", entry->path, what, why);
		spool->counters.failures++;
	}
	entry->told = true;
	return SPOOL_TROUBLE;
}
