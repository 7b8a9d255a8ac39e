#include "store/input.h"

/* It replaces what it overlaps, so it needs no id, and cannot be renamed. */
static enum ctxprof_status check_rollup(struct ctxprof_profile *profile,
					const struct ctxprof_input *input,
					struct ctxprof_error *err)
{
	const struct ctxprof_window window = profile->window;

	profile->id = (struct ctxprof_id){ 0 };
	if ((window.length != CTXPROF_HOUR && window.length != CTXPROF_DAY) ||
	    window.start % window.length)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "a roll-up's window is not a UTC hour or "
				    "day");
	if (input->weight != 1 ||
	    (input->series &&
	     !ctxprof_series_matches(&profile->series, input->series)))
		return ctxprof_fail(
			err, CTXPROF_UNSUPPORTED,
			"a roll-up keeps its series and its counts; "
			"give it no service, build, label or weight");
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_input_complete(const struct ctxprof_input *input,
					   struct ctxprof_profile *profile,
					   struct ctxprof_error *err)
{
	struct ctxprof_stats *stats = &profile->stats;

	stats->profiles = stats->profiles ?: 1;
	if (!stats->last)
		stats->first = stats->last = input->time ?: ctxprof_now();
	if (stats->last > INT64_MAX || profile->window.start > INT64_MAX)
		return ctxprof_fail(err, CTXPROF_LIMIT,
				    "its time is after the year 2262");
	if (ctxprof_profile_is_rollup(profile))
		return check_rollup(profile, input, err);
	if (!ctxprof_id_is_set(&profile->id))
		profile->id = input->id;
	if (input->series)
		CTXPROF_TRY(ctxprof_series_override(&profile->series,
						    input->series, err));
	if (*profile->series.service)
		return CTXPROF_OK;
	return ctxprof_series_set_service(&profile->series,
					  ctxprof_span_of("default"), err);
}
