#include "query/request.h"

#include "store/api/library.h"
#include "tests/unit/query/scratch.h"

#include <criterion/criterion.h>

TestSuite(request, .init = create_store, .fini = remove_store);

static char body[4096];
static struct query_reply reply;

static enum ctxprof_status ask(const char *verb, const char *name,
			       const char *value)
{
	const struct query_parameter parameter = { name, value };
	FILE *out = fmemopen(body, sizeof(body), "w");
	const enum ctxprof_status status =
		query_request_run(store->db, &(struct cli_words){ 0 }, verb,
				  &parameter, 1, out, &reply, &err);

	fclose(out);
	return status;
}

Test(request, answers_in_json_or_the_export_format)
{
	OK(add(":ir\nf\n7\n1\n10\n", NULL));
	OK(ask("function", "name", "f"));
	cr_assert_str_eq(reply.content_type, "application/json");
	cr_assert(strstr(body, "\"counters\": [10]"), "%s", body);

	OK(ask("export", "format", "folded"));
	cr_assert_str_eq(reply.file_name, "profile.folded");
	cr_assert_eq(reply.stats.profiles, 1);
	cr_assert_str_eq(body, "f 10\n");
}

Test(request, cannot_name_local_files)
{
	static const char *const options[] = { "output", "remap", "for", "db" };

	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		cr_assert_eq(ask("export", options[i], scratch), CTXPROF_USAGE);
		cr_assert(strstr(err.message, "unknown parameter"), "%s",
			  err.message);
	}
	cr_assert_eq(ask("diff", "output", scratch), CTXPROF_USAGE);
	cr_assert_eq(ask("function", "guid", "-"), CTXPROF_USAGE);
}
