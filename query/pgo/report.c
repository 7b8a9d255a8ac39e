#include "base/cli/print.h"
#include "query/pgo/plan.h"
#include "query/symbol.h"

#include <stdlib.h>

#define MAX_NAMED 10
#define MAX_NAME_COLUMNS 72

struct loss {
	double counts;
	const struct pgo_verdict *verdict;
};

struct account {
	double total, kept;
	size_t functions;
	ARRAY(struct loss) losses;
};

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left, *b = right;

	if (a->counts != b->counts)
		return COMPARE(b->counts, a->counts);
	return COMPARE(a->verdict, b->verdict);
}

/* Functions that never ran lose nothing, and are left out of the account. */
static enum ctxprof_status weigh(const struct pgo_plan *plan,
				 struct account *account,
				 struct ctxprof_error *err)
{
	const struct profile *profile = &plan->tape->profile;
	double *counts = calloc(profile->functions.count + 1, sizeof(*counts));
	struct walk walk;
	bool fine = counts;

	walk_start(&walk, plan->tape, 0, 0);
	while (fine && walk_next(&walk))
		if (node_is_context(walk.node))
			counts[walk.node->target] += (double)walk_sum(&walk);
	for (size_t i = 0; fine && i < profile->functions.count; i++) {
		const struct loss loss = { counts[i], &plan->verdicts[i] };

		account->functions += loss.counts > 0;
		account->total += loss.counts;
		if (!loss.verdict->fate)
			account->kept += loss.counts;
		else if (loss.counts > 0)
			fine = array_push(&account->losses, loss);
	}
	if (account->losses.count)
		qsort(account->losses.items, account->losses.count,
		      sizeof(struct loss), compare_losses);
	free(counts);
	return walk_end(&walk, fine, err);
}

static enum ctxprof_status explain_total_loss(const struct account *account,
					      struct ctxprof_error *err)
{
	if (account->losses.items->verdict->fate == PGO_FATE_NO_TABLE)
		return fail(
			err, CTXPROF_NOT_FOUND,
			"this needs the profiled program's function table. If "
			"ctxprof-cc built it, run 'ctxprof-ingest symbols "
			"BINARY'; otherwise build it with CC=ctxprof-cc and "
			"profile it again");
	return fail(err, CTXPROF_NOT_FOUND,
		    "no function that ran fits that build; it must be "
		    "the same program, compiler release and -O level");
}

static void write_loss(FILE *out, const struct pgo_plan *plan,
		       const struct loss *loss, double total,
		       struct buffer *scratch)
{
	static const char *const reasons[] = {
		[PGO_FATE_CHANGED] = "it has changed",
		[PGO_FATE_GONE] = "it is not in that build",
		[PGO_FATE_NO_TABLE] = "its module has no function table",
		[PGO_FATE_AMBIGUOUS] = "different functions have its name",
	};
	const uint64_t guid = loss->verdict->guid;
	struct span name =
		query_brief_name(scratch, guid, names_get(&plan->names, guid));

	fputs("dropped ", out);
	cli_print_text(out, cli_text_head(name, MAX_NAME_COLUMNS));
	fprintf(out, " (%.2f%%): %s\n", 100 * loss->counts / total,
		reasons[loss->verdict->fate]);
}

static bool write_account(const struct pgo_plan *plan,
			  const struct account *account,
			  struct pgo_report *report)
{
	FILE *out = fmemopen(report->text, sizeof(report->text), "w");
	const size_t lost = account->losses.count;
	double share = 100 * account->kept / account->total;
	struct buffer scratch = { 0 };
	bool fine;

	if (!out)
		return false;
	if (lost && share > 99.99)
		share = 99.99;
	fprintf(out, "kept %.2f%% of the counts, in %zu of %zu function%s\n",
		share, account->functions - lost, account->functions,
		cli_plural(account->functions));
	for (size_t i = 0; i < lost && i < MAX_NAMED; i++)
		write_loss(out, plan, &account->losses.items[i], account->total,
			   &scratch);
	if (lost > MAX_NAMED)
		fprintf(out, "dropped %zu more\n", lost - MAX_NAMED);
	fine = !fclose(out) && !scratch.failed;
	buffer_release(&scratch);
	return fine;
}

enum ctxprof_status pgo_plan_report(const struct pgo_plan *plan,
				    struct pgo_report *report,
				    struct ctxprof_error *err)
{
	struct account account = { 0 };
	enum ctxprof_status status;
	bool any = plan->options->binary_count;

	for (size_t i = 0; i < plan->tape->profile.functions.count; i++)
		any |= plan->verdicts[i].fate != PGO_FATE_KEPT;
	if (!any)
		return CTXPROF_OK;
	status = weigh(plan, &account, err);
	if (!status && account.losses.count == account.functions &&
	    account.losses.count)
		status = explain_total_loss(&account, err);
	else if (!status && account.functions &&
		 (account.losses.count || plan->options->binary_count) &&
		 !write_account(plan, &account, report))
		status = fail_nomem(err);
	free(account.losses.items);
	return status;
}
