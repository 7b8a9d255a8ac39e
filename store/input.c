#include "store/input.h"

#include "base/xxh.h"

#include <sys/param.h>

/* A roll-up is known by its origin, series and window, and has no id. */
static enum ctxprof_status check_rollup(struct profile *profile,
					const struct merge_input *input,
					struct ctxprof_error *err)
{
	const struct window window = profile->window;

	profile->id = (struct id){ 0 };
	profile->form = PROFILE_FINAL;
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

/* Clang's %m stands for a long signature, an underscore and a digit. */
static bool names_a_pool(const char *path)
{
	const char *name = strrchr(path, '/') ?: path;

	for (size_t digits = 0; *name; name++) {
		if (*name == '_' && digits >= 14 && name[1] >= '0' &&
		    name[1] <= '9')
			return true;
		digits = *name >= '0' && *name <= '9' ? digits + 1 : 0;
	}
	return false;
}

/*
 * To hash a large file takes longer than to merge it. Its inode and time tell
 * nearly all, so its size and the sum of its counts do for the rest.
 */
static uint32_t digest_of(const struct merge_input *input,
			  const struct profile *profile)
{
	const struct bytes bytes = input->bytes;

	if (!input->file.inode || bytes.size <= 4096)
		return (uint32_t)XXH3_64bits(bytes.data, bytes.size);
	return (uint32_t)hash_mix(
		counts_checksum(profile->cells.items, profile->cells.count),
		bytes.size);
}

/*
 * Two runs may write the same bytes, even at the same time, and a new run may
 * overwrite an old one: so it takes the file, its time and its digest together
 * to tell a repeat. A pool is known by what stays as it grows.
 */
static void identify(struct merge_candidate *candidate,
		     const struct merge_input *input, size_t index)
{
	const struct profile *profile = candidate->profile;
	const struct file_identity *file = &input->file;
	const uint64_t ours[] = { profile->stats.first,
				  series_hash(&profile->series) };
	const uint64_t theirs[] = { file->inode, file->created, index,
				    file->modified, candidate->digest };

	if (profile->form == PROFILE_POOL) {
		candidate->pool = true;
		id_derive(&candidate->file, ours, sizeof(ours));
	} else if (id_is_set(&profile->id) || !file->inode) {
		return;
	} else if (names_a_pool(input->name)) {
		candidate->pool = true;
		id_derive(&candidate->file, theirs, 3 * sizeof(*theirs));
	} else {
		id_derive(&candidate->file, theirs, sizeof(theirs));
		id_set_time(&candidate->file, file->modified);
	}
}

static bool is_plausible(uint64_t time, const struct merge_input *input,
			 const struct merge_times *times)
{
	const uint64_t end = hour_of(time).start + HOUR;

	if (times->present < EARLIEST_TIME)
		return true;
	return time >= EARLIEST_TIME &&
	       time <= times->present + CLOCK_TOLERANCE &&
	       (input->kept || end > times->expiry ||
		times->expiry > times->past) &&
	       (!input->retention ||
		times->past - MIN(end, times->past) < input->retention);
}

/* A live file's own times are those of its process's start or last dump. */
static void date(struct merge_candidate *candidate,
		 const struct merge_input *input,
		 const struct merge_times *times)
{
	const bool live = candidate->profile->form == PROFILE_LIVE;
	struct stats *stats = &candidate->profile->stats;
	const bool undated = live || !stats->last;

	candidate->written = live ? MAX(input->time, stats->last) : stats->last;
	if (undated)
		stats->last = input->time ?: times->present;
	if (!(undated && input->time_chosen) &&
	    !is_plausible(stats->last, input, times))
		stats->first = stats->last = times->present;
	if (stats->first < EARLIEST_TIME || stats->first > stats->last)
		stats->first = stats->last;
}

static enum ctxprof_status complete(struct merge_candidate *candidate,
				    const struct merge_input *input,
				    const struct merge_times *times,
				    size_t index, struct ctxprof_error *err)
{
	struct profile *profile = candidate->profile;

	profile->stats.profiles = profile->stats.profiles ?: 1;
	if (MAX(profile->stats.last, input->time) > INT64_MAX ||
	    profile->window.start > INT64_MAX)
		return fail(err, CTXPROF_LIMIT,
			    "its time is after the year 2262");
	if (profile_is_rollup(profile))
		return check_rollup(profile, input, err);
	identify(candidate, input, index);
	date(candidate, input, times);
	candidate->keyed = !id_is_set(&profile->id) && !input->file.inode;
	if (!id_is_set(&profile->id))
		profile->id = input->id;
	if (input->series)
		TRY(series_override(&profile->series, input->series, err));
	if (*profile->series.service)
		return CTXPROF_OK;
	return series_set_service(&profile->series, span_of("default"), err);
}

enum ctxprof_status merge_input_complete(const struct merge_input *input,
					 const struct merge_times *times,
					 struct merge_candidate *candidates,
					 size_t count,
					 struct ctxprof_error *err)
{
	for (size_t i = 0; i < count; i++) {
		const struct profile *profile = candidates[i].profile;

		if (!profile_is_rollup(profile) &&
		    (!id_is_set(&profile->id) || profile->form))
			candidates[i].digest = digest_of(input, profile) ?: 1;
		TRY(complete(&candidates[i], input, times, i, err));
	}
	return CTXPROF_OK;
}
