/* The bytes of a profile, and what the way in knows about them. */
#ifndef STORE_INPUT_H
#define STORE_INPUT_H

#include "base/quota.h"
#include "store/model/profile.h"

struct merge_input {
	const char *name; /* for messages and the record of a reject */
	struct bytes bytes;

	/* All optional. */
	struct id id; /* used if the profile has none of its own */
	const struct series *series; /* overrides the profile's */
	uint64_t time;	     /* used if the profile has none; default now */
	uint64_t weight;     /* default 1 */
	bool force;	     /* merge it even if it is CTXPROF_STALE */
	struct quota *quota; /* for decoding it */
};

/* Give a profile read from `input` its id, series and time. */
enum ctxprof_status merge_input_complete(const struct merge_input *input,
					 struct profile *profile,
					 struct ctxprof_error *err);

#endif
