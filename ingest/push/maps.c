#include "ingest/push/maps.h"

#include "base/clock.h"
#include "runtime/raw/spool.h"

#include <stdlib.h>

/* Where the server cannot be asked, it is taken to keep a map for so long. */
#define TRUSTED_MINUTES 60

struct trimming {
	struct push_maps *maps;
	size_t position;
};

static uint32_t this_minute(void)
{
	return (uint32_t)(clock_uptime() / (60 * SECOND));
}

static bool is_needed(void *context, const struct raw_section *section)
{
	const struct trimming *trimming = context;
	struct push_maps *maps = trimming->maps;
	const uint32_t until = key_map_get(&maps->sent, section->module);

	if (section->type != RAW_SOURCE)
		return true;
	array_each(other, &maps->sending)
		if (other->key == section->module)
			return false;
	if (maps->transport->has_map
		    ? maps->transport->has_map(maps->transport, section->module)
		    : until != NO_INDEX && this_minute() < until)
		return false;
	/* Without the memory to note it, it is only sent again. */
	(void)array_push(&maps->sending,
			 (struct keyed){ section->module, trimming->position });
	return true;
}

void push_maps_trim(struct push_maps *maps, struct push_upload *upload,
		    size_t position)
{
	struct buffer *body = &upload->body;
	struct raw_error unused;
	struct raw_view view;

	/* A store knows a pool by its bytes, which therefore stay as they are.
	 */
	if (raw_peek(body->data, body->size, NULL) == RAW_FORM_PROFILE &&
	    !raw_open(&view, body->data, body->size, 0, SIZE_MAX, &unused) &&
	    view.end == body->size && !view.header.more)
		body->size = raw_filter(body->data, &view, is_needed,
					&(struct trimming){ maps, position });
}

void push_maps_note(struct push_maps *maps, const struct push_upload *uploads)
{
	array_each(map, &maps->sending)
		if (uploads[map->value].outcome != OUTCOME_DEFERRED &&
		    uploads[map->value].outcome != OUTCOME_REJECTED)
			(void)key_map_put(&maps->sent, map->key,
					  this_minute() + TRUSTED_MINUTES);
	maps->sending.count = 0;
}

void push_maps_release(struct push_maps *maps)
{
	key_map_release(&maps->sent);
	free(maps->sending.items);
}
