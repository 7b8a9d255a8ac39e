/* The verb `symbols`: teach a store the function names of some binaries. */
#include "ingest/verbs/verbs.h"

#include "store/db/symfiles.h"
#include "store/format/elf/extract.h"
#include "store/format/elf/symtab.h"
#include "store/model/table.h"

/* What one binary teaches. */
struct lesson {
	struct profile found;
	struct buffer symfile; /* empty unless some profiles need the binary */
};

static enum ctxprof_status read_binary(struct lesson *lesson, const char *path,
				       struct ctxprof_error *err)
{
	struct profile *found = &lesson->found;
	struct function_table *map = NULL;
	struct binary binary;
	enum ctxprof_status status = binary_open(&binary, path, err);

	if (status)
		goto done;
	memcpy(found->series.build, binary.build, sizeof(binary.build));
	if (!binary.table)
		status = symtab_read(&found->names, &binary, err);
	else if (profile_add_table(found, binary.table))
		status = profile_apply_tables(found, err);
	else
		status = fail_nomem(err);
	status = status ?: binary_source_map(&binary, &map, err);
	if (!status && map && !profile_add_table(found, map))
		status = fail_nomem(err);
	status = status ?: symfile_extract(&lesson->symfile, &binary, err);
	if (!status && !found->names.list.count && !lesson->symfile.size)
		status = fail(err, CTXPROF_NOT_FOUND,
			      "it has neither a function table nor "
			      "symbols; give a copy that is not stripped");
	if (status)
		error_prefix(err, "%s", path);
done:
	table_unref(map);
	binary_close(&binary);
	return status;
}

static enum ctxprof_status learn(struct db_txn *txn, void *context,
				 struct ctxprof_error *err)
{
	const struct lesson *lesson = context;

	if (lesson->symfile.size)
		TRY(db_txn_put_symfile(txn, lesson->found.series.build,
				       buffer_bytes(&lesson->symfile), err));
	return db_txn_learn(txn, &lesson->found, err);
}

static enum ctxprof_status store(struct lesson *lesson, const char *db_path,
				 struct ctxprof_error *err)
{
	struct db *db;
	enum ctxprof_status status;

	TRY(db_open(&db, db_path, DB_CREATE, err));
	status = db_write(db, learn, lesson, err);
	db_close(db);
	return status;
}

static void announce(const struct profile *found, const char *path)
{
	const size_t count = found->names.list.count;

	cli_print_text(stdout, span_of(path));
	printf(": build %s, %zu name%s from its %s%s\n", found->series.build,
	       count, cli_plural(count),
	       found->tables.count ? "function table" : "symbol table",
	       found->tables.count > 1 ? ", and source lines" : "");
}

static enum ctxprof_status run(const struct cli_call *call,
			       struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK, worst = CTXPROF_OK;

	for (size_t i = 0; !status && i < call->operand_count; i++) {
		struct lesson lesson = { 0 };
		const enum ctxprof_status its =
			read_binary(&lesson, call->operands[i], err);

		if (its) {
			cli_say("%s", err->message);
			worst = worst ? worst : its;
		} else if (!(status = store(&lesson, call->db, err))) {
			announce(&lesson.found, call->operands[i]);
		}
		profile_release(&lesson.found);
		buffer_release(&lesson.symfile);
	}
	return status ?: cli_fail_quietly(err, worst);
}

const struct cli_verb ingest_verb_symbols = {
	.name = "symbols",
	.operands = "BINARY...",
	.min_operands = 1,
	.max_operands = CLI_MANY,
	.summary = "learn function names from executables and shared libraries",
	.details =
		"A binary that ctxprof-cc built also gives hashes and source\n"
		"lines, even when stripped. Any other needs its symbols, and "
		"-g\n"
		"for static functions that were compiled from another "
		"directory.",
	.run = run,
};
