/* Adding and removing optional sections of a profile that is already encoded.
 */
#include <string.h>

#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"

_Static_assert(RAW_SECTION_OVERHEAD == sizeof(struct raw_file_section),
	       "raw.h");

/* Ends the profile after its first `used` bytes, and gives its size. */
static size_t seal(uint8_t *profile, size_t used)
{
	const uint64_t size = used + RAW_CHECKSUM_SIZE;
	uint64_t checksum;

	memcpy(profile + offsetof(struct raw_file_header, size), &size,
	       sizeof(size));
	checksum = raw_checksum(profile, used);
	memcpy(profile + used, &checksum, sizeof(checksum));
	return size;
}

size_t raw_append(void *profile, const struct raw_extra *extra)
{
	const struct raw_file_section section = { extra->type, extra->module,
						  extra->size, extra->size };
	uint8_t *start = profile, *at;
	uint64_t size;

	memcpy(&size, start + offsetof(struct raw_file_header, size),
	       sizeof(size));
	at = mempcpy(start + size - RAW_CHECKSUM_SIZE, &section,
		     sizeof(section));
	at = mempcpy(at, extra->bytes, extra->size);
	return seal(start, (size_t)(at - start));
}

size_t raw_filter(void *profile, const struct raw_view *view,
		  bool (*keep)(void *context,
			       const struct raw_section *section),
		  void *context)
{
	struct raw_section section;
	uint8_t *start = profile;
	size_t used = view->extras;

	for (size_t cursor = 0; raw_next_extra(&section, view, &cursor);) {
		const size_t size = RAW_SECTION_OVERHEAD + section.stored_size;

		if (!keep(context, &section))
			continue;
		memmove(start + used, section.stored - RAW_SECTION_OVERHEAD,
			size);
		used += size;
	}
	return seal(start, used);
}
