/*
 * A baseline holds the counts that a file had when it was merged, so that only
 * its growth is merged the next time.
 */
#ifndef STORE_MODEL_BASELINE_H
#define STORE_MODEL_BASELINE_H

#include "store/model/profile.h"

/* Append a profile's baseline; `out` fails when memory is out. */
void baseline_encode(const struct profile *profile, struct buffer *out);

/* How a profile compared with a baseline. */
struct growth {
	bool gained;
	bool lost; /* some counter was lower, so it is no later version */
};

/*
 * Take a baseline's counts and stats out of `profile`, unless it has lost any.
 * False when memory is out.
 */
bool baseline_subtract(struct profile *profile, struct bytes baseline,
		       struct growth *growth);

#endif
