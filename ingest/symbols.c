/* The verb `symbols`: teach a store the function names of some binaries. */
#include "ingest/verbs.h"

#include "store/db/txn.h"
#include "store/format/symtab.h"
#include "store/format/table.h"

static enum ctxprof_status read_binary(struct ctxprof_profile *found,
				       const char *path,
				       struct ctxprof_error *err)
{
	struct ctxprof_binary binary;
	enum ctxprof_status status = ctxprof_binary_open(&binary, path, err);

	if (status)
		goto done;
	memcpy(found->series.build, binary.build, sizeof(binary.build));
	if (!binary.table)
		status = ctxprof_symtab_read(&found->names, &binary, err);
	else if (ctxprof_profile_add_table(found, binary.table))
		status = ctxprof_profile_apply_tables(found, err);
	else
		status = ctxprof_fail_nomem(err);
	if (!status && !found->names.list.count)
		status = ctxprof_fail(
			err, CTXPROF_NOT_FOUND,
			"it has neither a function table nor "
			"symbols; give a copy that is not stripped");
	if (status)
		ctxprof_error_prefix(err, "%s", path);
done:
	ctxprof_binary_close(&binary);
	return status;
}

static enum ctxprof_status learn(struct ctxprof_txn *txn, void *found,
				 struct ctxprof_error *err)
{
	return ctxprof_txn_learn(txn, found, err);
}

static enum ctxprof_status store(struct ctxprof_profile *found,
				 const char *db_path, struct ctxprof_error *err)
{
	struct ctxprof_db *db;
	enum ctxprof_status status;

	CTXPROF_TRY(ctxprof_db_open(&db, db_path, CTXPROF_DB_CREATE, err));
	status = ctxprof_db_write(db, learn, found, err);
	ctxprof_db_close(db);
	return status;
}

static void announce(const struct ctxprof_profile *found, const char *path)
{
	const size_t count = found->names.list.count;

	ctxprof_print_text(stdout, ctxprof_span_of(path));
	printf(": build %s, %zu name%s from its %s\n", found->series.build,
	       count, ctxprof_plural(count),
	       found->tables.count ? "function table" : "symbol table");
}

static enum ctxprof_status run(const struct ctxprof_call *call,
			       struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK, worst = CTXPROF_OK;

	for (size_t i = 0; !status && i < call->operand_count; i++) {
		struct ctxprof_profile found = { 0 };
		const enum ctxprof_status its =
			read_binary(&found, call->operands[i], err);

		if (its) {
			ctxprof_say("%s", err->message);
			worst = worst ? worst : its;
		} else if (!(status = store(&found, call->db, err))) {
			announce(&found, call->operands[i]);
		}
		ctxprof_profile_release(&found);
	}
	return status ?: ctxprof_fail_quietly(err, worst);
}

const struct ctxprof_verb ctxprof_verb_symbols = {
	.name = "symbols",
	.operands = "BINARY...",
	.min_operands = 1,
	.max_operands = CTXPROF_MANY,
	.summary = "learn function names from executables and shared libraries",
	.details =
		"A binary that ctxprof-cc built also gives hashes, even when\n"
		"stripped. Any other needs its symbols, and -g for static\n"
		"functions that were compiled from another directory.",
	.run = run,
};
