#include "base/id.h"

#include "base/clock.h"

#include <sys/random.h>
#include <unistd.h>

/* Compiled in, so that a profiled program needs no library for it. */
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	TIMED = 7,
	DERIVED = 8
};

static void set_version(struct id *id, unsigned version)
{
	id->bytes[6] = (uint8_t)(version << 4 | (id->bytes[6] & 0x0f));
	id->bytes[8] = (uint8_t)(0x80 | (id->bytes[8] & 0x3f));
}

void id_set_time(struct id *id, uint64_t time)
{
	const uint64_t milliseconds = htobe64(time / MILLISECOND << 16);

	memcpy(id->bytes, &milliseconds, 6);
	set_version(id, TIMED);
}

void id_new(struct id *id)
{
	const uint64_t now = clock_now();

	/* Early in boot there is no randomness: the time and pid must do. */
	if (getrandom(id, sizeof(*id), GRND_NONBLOCK) != sizeof(*id)) {
		store64(id->bytes, 0);
		store64(id->bytes + 8,
			(uint64_t)getpid() << 40 | now % MILLISECOND << 8);
	}
	id_set_time(id, now);
}

uint32_t id_random(void)
{
	struct id id;

	id_new(&id);
	return load32(id.bytes + 9);
}

void id_derive(struct id *id, const void *key, size_t size)
{
	const XXH128_hash_t hash = XXH3_128bits(key, size);

	store64(id->bytes, hash.low64);
	store64(id->bytes + 8, hash.high64);
	set_version(id, DERIVED);
}

uint64_t id_time(const struct id *id)
{
	uint64_t time;

	if (id->bytes[6] >> 4 != TIMED)
		return 0;
	memcpy(&time, id->bytes, sizeof(time));
	if (__builtin_mul_overflow(be64toh(time) >> 16, MILLISECOND, &time))
		return UINT64_MAX;
	return time;
}

const char *id_format(char text[ID_TEXT], const struct id *id)
{
	return format_hex(text, id->bytes, sizeof(id->bytes));
}

bool id_parse(struct span span, struct id *id)
{
	struct id parsed;
	size_t count = 0;

	for (size_t i = 0; i + 1 < span.length; i += 2) {
		unsigned high, low;

		i += span.text[i] == '-';
		if (count == sizeof(parsed.bytes) || i + 1 == span.length)
			return false;
		high = hex_digit(span.text[i]);
		low = hex_digit(span.text[i + 1]);
		if (high > 15 || low > 15)
			return false;
		parsed.bytes[count++] = (uint8_t)(high << 4 | low);
		if (count == sizeof(parsed.bytes) && i + 2 == span.length) {
			*id = parsed;
			return true;
		}
	}
	return false;
}
