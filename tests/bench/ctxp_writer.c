/*
 * ctxp_writer IN OUT prints the seconds that writing a profile as CTXP takes.
 */
#include "store/base/clock.h"
#include "store/format/contextual.h"
#include "store/format/format.h"

static enum ctxprof_status save(struct ctxprof_profile *profile,
				const char *path, struct ctxprof_error *err)
{
	const uint64_t start = ctxprof_uptime();
	struct ctxprof_fit fit = { 0 };
	enum ctxprof_status status;
	FILE *out;

	CTXPROF_TRY(ctxprof_profile_fit(profile, &fit, err));
	if (!(out = fopen(path, "we")))
		return ctxprof_fail_errno(err, "%s", path);
	status = ctxprof_ctxp_write(profile, &fit, out, err);
	if (ferror(out) | fclose(out))
		return ctxprof_fail_errno(err, "%s", path);
	(void)printf("%f\n",
		     (double)(ctxprof_uptime() - start) / CTXPROF_SECOND);
	return status;
}

int main(int argc, char **argv)
{
	struct ctxprof_profile profile = { 0 };
	struct ctxprof_error err = { 0 };

	if (argc != 3)
		return 2;
	if (ctxprof_profile_read(&profile, argv[1], &err) ||
	    ctxprof_profile_sort(&profile, &err) ||
	    save(&profile, argv[2], &err))
		(void)fprintf(stderr, "%s\n", err.message);
	ctxprof_profile_release(&profile);
	return err.status != CTXPROF_OK;
}
