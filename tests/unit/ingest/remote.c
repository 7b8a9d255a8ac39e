#include "ingest/network_options.h"

#include <criterion/criterion.h>

static enum ctxprof_status check(const char *url)
{
	struct ctxprof_error err;

	return ingest_remote_check(&(struct ingest_remote){ .url = url }, &err);
}

Test(remote, a_list_must_name_a_server)
{
	cr_assert_eq(check(""), CTXPROF_USAGE);
	cr_assert_eq(check(" , "), CTXPROF_USAGE);
	cr_assert_eq(check(", nats://n1.example"), CTXPROF_OK);
}
