/*
 * ctxp_writer IN OUT prints the seconds that writing a profile as CTXP takes.
 */
#include "base/clock.h"
#include "store/format/contextual.h"
#include "store/format/format.h"

static enum ctxprof_status save(struct profile *profile, const char *path,
				struct ctxprof_error *err)
{
	const uint64_t start = clock_uptime();
	struct format_fit fit = { 0 };
	enum ctxprof_status status;
	FILE *out;

	TRY(format_fit(profile, &fit, err));
	if (!(out = fopen(path, "we")))
		return fail_errno(err, "%s", path);
	status = ctxp_write(profile, &fit, out, err);
	if (ferror(out) | fclose(out))
		return fail_errno(err, "%s", path);
	(void)printf("%f\n", (double)(clock_uptime() - start) / SECOND);
	return status;
}

int main(int argc, char **argv)
{
	struct profile profile = { 0 };
	struct ctxprof_error err = { 0 };

	if (argc != 3)
		return 2;
	if (format_read(&profile, argv[1], &err) ||
	    profile_sort(&profile, &err) || save(&profile, argv[2], &err))
		(void)fprintf(stderr, "%s\n", err.message);
	profile_release(&profile);
	return err.status != CTXPROF_OK;
}
