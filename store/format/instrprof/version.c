#include "store/format/instrprof/version.h"

#include "store/format/instrprof/export.h"

#include <sys/param.h>

/* What each release writes, from LLVM_OLDEST on. */
static const uint8_t versions[] = {
	6, 7, 7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14
};

_Static_assert(ARRAY_LENGTH(versions) == LLVM_NEWEST - LLVM_OLDEST + 1,
	       "each release has a version");

/* An older release would take these kinds for others, and misread counts. */
static const struct {
	uint32_t kind;
	unsigned release;
} newer_kinds[] = {
	{ KIND_ENTRY_FIRST, 12 },
	{ KIND_BYTE_COVERAGE | KIND_ENTRY_ONLY, 14 },
	{ KIND_LOOP_ENTRIES, 20 },
};

/*
 * The front end's hash of a function with up to ten statements lists their
 * codes, six bits each. That of a longer one is a digest, and LLVM 22 began to
 * clear its top four bits. Five digests start with zeros by chance once in a
 * million builds, and then an older compiler refuses our file by its version.
 */
#define HASH_BITS 60
#define CODE_BITS 6
#define LAST_CODE 32
#define DIGESTS_FOR_PROOF 5

struct range {
	unsigned first, last;
};

static bool lists_codes(uint64_t hash)
{
	for (; hash; hash >>= CODE_BITS)
		if (hash % (1 << CODE_BITS) - 1 >= LAST_CODE)
			return false;
	return true;
}

/* rustc's coverage has the kind of clang's front end, but its own hashes. */
static bool is_rust(const struct profile *profile, uint64_t guid)
{
	const char *name = names_get(&profile->names, guid).text;

	return name && !strncmp(name, "_R", 2) && name[2] &&
	       strchr("CIMNXY", name[2]);
}

/* Functions of one structure share a digest, which is evidence only once. */
static bool is_new_digest(uint64_t hash, const uint64_t *digests, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (digests[i] == hash)
			return false;
	return hash >> 40 && !lists_codes(hash); /* hardly any is smaller */
}

/*
 * Narrows a range with both kinds of hash in it by the hashes of `profile`.
 * False if they leave it open and the choice matters.
 */
static bool narrow(const struct profile *profile, struct range *range)
{
	uint64_t digests[DIGESTS_FOR_PROOF];
	size_t count = 0;
	bool matters = false;

	if (profile->series.kind & KIND_IR ||
	    range->first >= INDEXED_SHORT_HASH ||
	    range->last < INDEXED_SHORT_HASH)
		return true;
	array_each(function, &profile->functions) {
		const uint64_t hash = function->shape;
		const bool digest = count < DIGESTS_FOR_PROOF &&
				    is_new_digest(hash, digests, count);

		/* A digest may also pass for ten codes. */
		if (!(digest ||
		      hash >> (HASH_BITS - (matters ? 0 : CODE_BITS))) ||
		    is_rust(profile, function->guid))
			continue;
		if (hash >> HASH_BITS) {
			range->last = INDEXED_SHORT_HASH - 1;
			return true;
		}
		if (digest)
			digests[count++] = hash;
		matters = true;
	}
	if (count < DIGESTS_FOR_PROOF)
		return !matters;
	range->first = INDEXED_SHORT_HASH;
	return true;
}

bool instrprof_add_versions(struct profile *profile, unsigned first,
			    unsigned last)
{
	struct range range = { first, last };

	narrow(profile, &range);
	return metadata_add(
		&profile->metadata,
		&(struct metadata_entry){
			.type = METADATA_VERSIONS,
			.key = (uint64_t[]){ range.first, range.last },
			.key_count = 2 });
}

/* The versions under which the front end counts and hashes as in `version`. */
static struct range same_hashes(unsigned version)
{
	if (version <= INDEXED_SUMMARY)
		return (struct range){ 1, INDEXED_SUMMARY };
	if (version < INDEXED_LOGICAL)
		return (struct range){ version, version };
	if (version < INDEXED_SHORT_HASH)
		return (struct range){ INDEXED_LOGICAL,
				       INDEXED_SHORT_HASH - 1 };
	return (struct range){ INDEXED_SHORT_HASH, INDEXED_NEWEST };
}

/* The oldest version that holds it all; no compiler of it is past `newest`. */
static unsigned version_needed(const struct profile *profile, unsigned newest)
{
	const struct metadata *metadata = profile->metadata;
	unsigned needed = INDEXED_SUMMARY;

	if (metadata_has_memprof(metadata))
		return INDEXED_VTABLES;
	if (metadata_count(metadata, METADATA_TRACE))
		needed = INDEXED_TRACES;
	array_each(function, &profile->functions) {
		if (function->value_sites[VALUE_KINDS - 1])
			return INDEXED_VTABLES;
		/* The bits have meant something else since version 12. */
		if (function->bitmap_bytes)
			needed = newest > INDEXED_BITMAPS ? INDEXED_VTABLES
							  : INDEXED_BITMAPS;
	}
	return needed;
}

static enum ctxprof_status work_out(const struct profile *profile,
				    unsigned *version,
				    struct ctxprof_error *err)
{
	const bool front_end =
		profile->functions.count && !(profile->series.kind & KIND_IR);
	struct range fits = { 1, INDEXED_NEWEST };
	struct range seen = { INDEXED_NEWEST, 0 };
	struct metadata_entry entry;
	size_t at = 0;

	while (metadata_next(profile->metadata, METADATA_VERSIONS, &at,
			     &entry)) {
		const struct range one = { (unsigned)entry.key[0],
					   (unsigned)entry.key[1] };

		seen.first = MIN(seen.first, one.first);
		seen.last = MAX(seen.last, one.last);
		if (!front_end)
			continue;
		fits.first = MAX(fits.first, same_hashes(one.first).first);
		fits.last = MIN(fits.last, same_hashes(one.last).last);
	}
	if (!seen.last)
		fits = seen = (struct range){ INDEXED_LOGICAL, INDEXED_NEWEST };
	if (!narrow(profile, &fits))
		return fail(
			err, CTXPROF_AMBIGUOUS,
			"clang 22 changed the hashes of front-end profiles, "
			"and these do not show which clang made them; name "
			"the release that will read the file with --llvm N");
	*version = MAX(MAX(fits.first, seen.first),
		       version_needed(profile, seen.last));
	if (*version > fits.last)
		return fail(
			err, CTXPROF_AMBIGUOUS,
			"these front-end profiles come from releases of LLVM "
			"that hash functions differently; name the one that "
			"will read the file with --llvm N");
	if (*version > MAX(seen.last, INDEXED_SUMMARY))
		return fail(
			err, CTXPROF_AMBIGUOUS,
			"memory profiles are written for LLVM 19 and later, "
			"but these come from an older one; name the release "
			"that will read the file with --llvm N");
	return CTXPROF_OK;
}

enum ctxprof_status instrprof_version(const struct profile *profile,
				      unsigned release, unsigned *version,
				      struct ctxprof_error *err)
{
	char kind[KIND_TEXT];

	if (!release)
		return work_out(profile, version, err);
	if (release < LLVM_OLDEST || release > LLVM_NEWEST)
		return fail(err, CTXPROF_USAGE,
			    "expected a release of LLVM from %d to %d, "
			    "found %u",
			    LLVM_OLDEST, LLVM_NEWEST, release);
	for (size_t i = 0; i < ARRAY_LENGTH(newer_kinds); i++)
		if (profile->series.kind & newer_kinds[i].kind &&
		    release < newer_kinds[i].release)
			return fail(
				err, CTXPROF_USAGE,
				"LLVM %u cannot read %s profiles, which need "
				"LLVM %u",
				release,
				kind_format(kind, profile->series.kind),
				newer_kinds[i].release);
	*version = versions[release - LLVM_OLDEST];
	return CTXPROF_OK;
}
