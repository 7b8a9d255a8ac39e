#include "store/format/llvm/version.h"

#include "store/format/llvm/export.h"

#include <sys/param.h>

/* What each release writes, from CTXPROF_LLVM_OLDEST on. */
static const uint8_t versions[] = {
	6, 7, 7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14
};

_Static_assert(CTXPROF_LENGTH(versions) ==
		       CTXPROF_LLVM_NEWEST - CTXPROF_LLVM_OLDEST + 1,
	       "each release has a version");

/* An older release would take these kinds for others, and misread counts. */
static const struct {
	uint32_t kind;
	unsigned release;
} newer_kinds[] = {
	{ CTXPROF_KIND_ENTRY_FIRST, 12 },
	{ CTXPROF_KIND_BYTE_COVERAGE | CTXPROF_KIND_ENTRY_ONLY, 14 },
	{ CTXPROF_KIND_LOOP_ENTRIES, 20 },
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
static bool is_rust(const struct ctxprof_profile *profile, uint64_t guid)
{
	const char *name = ctxprof_names_get(&profile->names, guid).text;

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
static bool narrow(const struct ctxprof_profile *profile, struct range *range)
{
	uint64_t digests[DIGESTS_FOR_PROOF];
	size_t count = 0;
	bool matters = false;

	if (profile->series.kind & CTXPROF_KIND_IR ||
	    range->first >= CTXPROF_INDEXED_SHORT_HASH ||
	    range->last < CTXPROF_INDEXED_SHORT_HASH)
		return true;
	ctxprof_array_each(function, &profile->functions) {
		const uint64_t hash = function->shape;
		const bool digest = count < DIGESTS_FOR_PROOF &&
				    is_new_digest(hash, digests, count);

		/* A digest may also pass for ten codes. */
		if (!(digest ||
		      hash >> (HASH_BITS - (matters ? 0 : CODE_BITS))) ||
		    is_rust(profile, function->guid))
			continue;
		if (hash >> HASH_BITS) {
			range->last = CTXPROF_INDEXED_SHORT_HASH - 1;
			return true;
		}
		if (digest)
			digests[count++] = hash;
		matters = true;
	}
	if (count < DIGESTS_FOR_PROOF)
		return !matters;
	range->first = CTXPROF_INDEXED_SHORT_HASH;
	return true;
}

bool ctxprof_llvm_add_versions(struct ctxprof_profile *profile, unsigned first,
			       unsigned last)
{
	struct range range = { first, last };

	narrow(profile, &range);
	return ctxprof_annex_add(
		&profile->annex,
		&(struct ctxprof_fact){
			.topic = CTXPROF_FACT_VERSIONS,
			.key = (uint64_t[]){ range.first, range.last },
			.key_count = 2 });
}

/* The versions under which the front end counts and hashes as in `version`. */
static struct range same_hashes(unsigned version)
{
	if (version <= CTXPROF_INDEXED_SUMMARY)
		return (struct range){ 1, CTXPROF_INDEXED_SUMMARY };
	if (version < CTXPROF_INDEXED_LOGICAL)
		return (struct range){ version, version };
	if (version < CTXPROF_INDEXED_SHORT_HASH)
		return (struct range){ CTXPROF_INDEXED_LOGICAL,
				       CTXPROF_INDEXED_SHORT_HASH - 1 };
	return (struct range){ CTXPROF_INDEXED_SHORT_HASH,
			       CTXPROF_INDEXED_NEWEST };
}

/* The oldest version that holds it all; no compiler of it is past `newest`. */
static unsigned version_needed(const struct ctxprof_profile *profile,
			       unsigned newest)
{
	const struct ctxprof_annex *annex = profile->annex;
	unsigned needed = CTXPROF_INDEXED_SUMMARY;

	if (ctxprof_annex_has_memprof(annex))
		return CTXPROF_INDEXED_VTABLES;
	if (ctxprof_annex_count(annex, CTXPROF_FACT_TRACE))
		needed = CTXPROF_INDEXED_TRACES;
	ctxprof_array_each(function, &profile->functions) {
		if (function->value_sites[CTXPROF_VALUE_KINDS - 1])
			return CTXPROF_INDEXED_VTABLES;
		/* The bits have meant something else since version 12. */
		if (function->bitmap_bytes)
			needed = newest > CTXPROF_INDEXED_BITMAPS
					 ? CTXPROF_INDEXED_VTABLES
					 : CTXPROF_INDEXED_BITMAPS;
	}
	return needed;
}

static enum ctxprof_status work_out(const struct ctxprof_profile *profile,
				    unsigned *version,
				    struct ctxprof_error *err)
{
	const bool front_end = profile->functions.count &&
			       !(profile->series.kind & CTXPROF_KIND_IR);
	struct range fits = { 1, CTXPROF_INDEXED_NEWEST };
	struct range seen = { CTXPROF_INDEXED_NEWEST, 0 };
	struct ctxprof_fact fact;
	size_t at = 0;

	while (ctxprof_annex_next(profile->annex, CTXPROF_FACT_VERSIONS, &at,
				  &fact)) {
		const struct range one = { (unsigned)fact.key[0],
					   (unsigned)fact.key[1] };

		seen.first = MIN(seen.first, one.first);
		seen.last = MAX(seen.last, one.last);
		if (!front_end)
			continue;
		fits.first = MAX(fits.first, same_hashes(one.first).first);
		fits.last = MIN(fits.last, same_hashes(one.last).last);
	}
	if (!seen.last)
		fits = seen = (struct range){ CTXPROF_INDEXED_LOGICAL,
					      CTXPROF_INDEXED_NEWEST };
	if (!narrow(profile, &fits))
		return ctxprof_fail(
			err, CTXPROF_AMBIGUOUS,
			"clang 22 changed the hashes of front-end profiles, "
			"and these do not show which clang made them; name "
			"the release that will read the file with --llvm N");
	*version = MAX(MAX(fits.first, seen.first),
		       version_needed(profile, seen.last));
	if (*version > fits.last)
		return ctxprof_fail(
			err, CTXPROF_AMBIGUOUS,
			"these front-end profiles come from releases of LLVM "
			"that hash functions differently; name the one that "
			"will read the file with --llvm N");
	if (*version > MAX(seen.last, CTXPROF_INDEXED_SUMMARY))
		return ctxprof_fail(
			err, CTXPROF_AMBIGUOUS,
			"memory profiles are written for LLVM 19 and later, "
			"but these come from an older one; name the release "
			"that will read the file with --llvm N");
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_llvm_version(const struct ctxprof_profile *profile,
					 unsigned release, unsigned *version,
					 struct ctxprof_error *err)
{
	char kind[CTXPROF_KIND_TEXT];

	if (!release)
		return work_out(profile, version, err);
	if (release < CTXPROF_LLVM_OLDEST || release > CTXPROF_LLVM_NEWEST)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "expected a release of LLVM from %d to %d, "
				    "found %u",
				    CTXPROF_LLVM_OLDEST, CTXPROF_LLVM_NEWEST,
				    release);
	for (size_t i = 0; i < CTXPROF_LENGTH(newer_kinds); i++)
		if (profile->series.kind & newer_kinds[i].kind &&
		    release < newer_kinds[i].release)
			return ctxprof_fail(
				err, CTXPROF_USAGE,
				"LLVM %u cannot read %s profiles, which need "
				"LLVM %u",
				release,
				ctxprof_kind_format(kind, profile->series.kind),
				newer_kinds[i].release);
	*version = versions[release - CTXPROF_LLVM_OLDEST];
	return CTXPROF_OK;
}
