#include "store/db/freeing.h"

#include "store/db/space.h"
#include "store/db/writer.h"

struct attempt {
	db_txn_body *body; /* or NULL */
	void *context;
	enum db_reserve_use reserve;
	bool discarded;
};

static enum ctxprof_status run_attempt(struct db_txn *txn, void *context,
				       struct ctxprof_error *err)
{
	struct attempt *attempt = context;
	struct db_records *records = &txn->records;

	records->reserve = attempt->reserve;

	/* LMDB may choose holes over other free pages: make them all alike. */
	if (records->reserve == DB_RESERVE_SPEND && db_space_has_holes(records))
		(void)db_space_punch(records, records->oldest, err);
	if (attempt->body)
		TRY(attempt->body(txn, attempt->context, err));
	attempt->discarded = txn->discard;
	return CTXPROF_OK;
}

/* LMDB reuses what a commit has freed only once another has followed it. */
static void commit_nothing(struct db *db)
{
	struct attempt nothing = { .reserve = DB_RESERVE_IGNORE };
	struct ctxprof_error err;

	if (db_write(db, run_attempt, &nothing, &err) != CTXPROF_FULL)
		return;
	nothing.reserve = DB_RESERVE_SPEND;
	(void)db_write(db, run_attempt, &nothing, &err);
}

enum ctxprof_status db_write_freeing(struct db *db, db_txn_body *body,
				     void *context, bool spend,
				     struct ctxprof_error *err)
{
	struct attempt attempt = { body, context, DB_RESERVE_IGNORE, false };
	enum ctxprof_status status = db_write(db, run_attempt, &attempt, err);

	if (status == CTXPROF_FULL && spend) {
		commit_nothing(db);
		attempt.reserve = DB_RESERVE_SPEND;
		status = db_write(db, run_attempt, &attempt, err);
	}
	if (!status && !attempt.discarded)
		commit_nothing(db);
	return status;
}
