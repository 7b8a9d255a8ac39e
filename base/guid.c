#include "base/guid.h"

#include "base/bytes.h"

#include <md5.h>

uint64_t guid_of(struct span name)
{
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5_CTX state;

	MD5Init(&state);
	MD5Update(&state, (const uint8_t *)name.text, name.length);
	MD5Final(digest, &state);
	return load64(digest);
}
