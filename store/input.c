#include "store/input.h"

/* A roll-up is known by its origin, series and window, and has no id. */
static enum ctxprof_status check_rollup(struct profile *profile,
					const struct merge_input *input,
					struct ctxprof_error *err)
{
	const struct window window = profile->window;

	profile->id = (struct id){ 0 };
	if ((window.length != HOUR && window.length != DAY) ||
	    window.start % window.length)
		return fail(err, CTXPROF_CORRUPT,
			    "a roll-up's window is not a UTC hour or "
			    "day");
	if (input->weight != 1 ||
	    (input->series && !series_matches(&profile->series, input->series)))
		return fail(err, CTXPROF_UNSUPPORTED,
			    "a roll-up keeps its series and its counts; "
			    "give it no service, build, label or weight");
	return CTXPROF_OK;
}

enum ctxprof_status merge_input_complete(const struct merge_input *input,
					 struct profile *profile,
					 struct ctxprof_error *err)
{
	struct stats *stats = &profile->stats;

	stats->profiles = stats->profiles ?: 1;
	if (!stats->last)
		stats->first = stats->last = input->time ?: clock_now();
	if (stats->last > INT64_MAX || profile->window.start > INT64_MAX)
		return fail(err, CTXPROF_LIMIT,
			    "its time is after the year 2262");
	if (profile_is_rollup(profile))
		return check_rollup(profile, input, err);
	if (!id_is_set(&profile->id))
		profile->id = input->id;
	if (input->series)
		TRY(series_override(&profile->series, input->series, err));
	if (*profile->series.service)
		return CTXPROF_OK;
	return series_set_service(&profile->series, span_of("default"), err);
}
