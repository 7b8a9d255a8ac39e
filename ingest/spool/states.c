/*
 * The life of a file in a spool:
 *
 *	FOUND -> (EMPTY, IN_USE) -------------> READY -> FINISHED -> GONE
 *	           `-> RENAMED -> (HELD, IN_USE) --^
 *
 * Only files that clang's runtime writes take the lower path; see claim.c.
 * On overlayfs they pass through QUIET before RENAMED and again before READY.
 */
#include "base/assert.h"
#include "base/cli/log.h"
#include "ingest/spool/internal.h"

#include <sys/param.h>

#define TO(state) (1u << SPOOL_##state)

/* What examining a file may find, whether it has been claimed or not. */
#define VERDICTS \
	(TO(IN_USE) | TO(QUIET) | TO(READY) | TO(TROUBLE) | TO(IGNORED))
#define UNCLAIMED (VERDICTS | TO(EMPTY) | TO(RENAMED))

#define LONGEST (10 * SECOND)
#define BACK_OFF (10 * MILLISECOND), LONGEST
#define GRACE SPOOL_GRACE
#define PAUSE (50 * MILLISECOND)

/*
 * A mere reader holds the barrier too, so the wait ends. On overlayfs it does
 * not: the holder may be a writer that neither a lease nor /proc shows.
 */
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
	[SPOOL_QUIET] = { UNCLAIMED, PAUSE, PAUSE, true },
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

static enum spool_state leave_for_later(const struct spool_entry *entry)
{
	cli_log("%s: left for later: a process is still using it", entry->path);
	return SPOOL_GONE;
}

void spool_step(struct spool *spool, struct spool_entry *entry)
{
	if (entry->state == SPOOL_FINISHED)
		spool_set_state(entry, spool_put_away(spool, entry));
	else if (entry->state != SPOOL_HELD || !entry->folder->overlay)
		spool_set_state(entry, spool_examine(spool, entry));
	else if (spool->options.once)
		spool_set_state(entry, leave_for_later(entry));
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
	if (!spool->options.once)
		return;
	spool->left_empty += entry->state == SPOOL_EMPTY;
	if (!rule->awaited)
		spool_set_state(entry, SPOOL_GONE);
	else if (entry->state == SPOOL_IN_USE &&
		 entry->delay >=
			 (*entry->claimed ? CLAIMED_PATIENCE : PATIENCE))
		spool_set_state(entry, leave_for_later(entry));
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
