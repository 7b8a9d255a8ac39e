#include "ingest/input_kind.h"

#include "ingest/archive/members.h"
#include "ingest/archive/stream.h"
#include "store/format/format.h"

#include <strings.h>

/* Steps `*length` back over the first of `endings` that the name has. */
static bool cut_ending(const char *name, size_t *length,
		       const char *const *endings)
{
	for (; *endings; endings++) {
		const size_t size = strlen(*endings);

		if (size <= *length &&
		    !strncasecmp(name + *length - size, *endings, size)) {
			*length -= size;
			return true;
		}
	}
	return false;
}

enum ingest_kind ingest_kind_of_name(const char *name)
{
	static const char *const packed[] = { ".zst", ".gz", ".xz", ".bz2",
					      NULL };
	static const char *const profiles[] = { ".ctxraw",   ".profraw",
						".profdata", ".proftext",
						".ctxp",     NULL };
	static const char *const archives[] = { ".tar", ".zip",	 ".tgz",
						".txz", ".tzst", ".tbz2",
						NULL };
	static const char *const temporary[] = { ".tmp", NULL };
	size_t length = strlen(name);

	cut_ending(name, &length, packed);
	if (cut_ending(name, &length, profiles))
		return INGEST_PROFILE;
	if (cut_ending(name, &length, archives))
		return INGEST_ARCHIVE;
	return cut_ending(name, &length, temporary) ? INGEST_OTHER
						    : INGEST_UNKNOWN;
}

/* Text profiles have no mark of their own, so only their names tell. */
bool ingest_starts_as_profile(struct bytes head)
{
	static const struct format *const formats[] = {
		&format_ctxraw,	 &format_ctxp,	   &format_profraw,
		&format_memprof, &format_profdata, &format_yaml,
	};
	uint8_t unpacked[ARCHIVE_HEAD];
	const struct bytes start = { unpacked, archive_peek(head, unpacked,
							    sizeof(unpacked)) };

	for (size_t i = 0; start.size && i < ARRAY_LENGTH(formats); i++)
		if (formats[i]->matches(start))
			return true;
	return false;
}

bool ingest_is_hidden(const char *name, size_t length)
{
	return (length && *name == '.') ||
	       (length == 8 && !memcmp(name, "rejected", 8));
}
