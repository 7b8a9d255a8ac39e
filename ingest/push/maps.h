/* Taking the source maps that a server has out of the profiles that go to it.
 */
#ifndef INGEST_PUSH_MAPS_H
#define INGEST_PUSH_MAPS_H

#include "base/key_map.h"
#include "ingest/push/transport.h"

/* Set `transport` and zero the rest. */
struct push_maps {
	struct push_transport *transport;

	/* By module: a minute until which its map need not be sent again. */
	struct key_map sent;
	keyed_array sending; /* in this round: modules, with their uploads */
};

/* `position` is the upload's in its round. A file that is damaged stays whole.
 */
void push_maps_trim(struct push_maps *maps, struct push_upload *upload,
		    size_t position);

/* Call once the round's outcomes are known. */
void push_maps_note(struct push_maps *maps, const struct push_upload *uploads);

void push_maps_release(struct push_maps *maps);

#endif
