#include "store/format/instrprof/version.h"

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
 * million builds.
 */
#define HASH_BITS 60
#define CODE_BITS 6
#define LAST_CODE 32
#define DIGESTS_FOR_PROOF 5

/* Statements up to this code have a counter, and && and || may have two. */
#define LAST_COUNTED_CODE 16

struct range {
	unsigned first, last;
};

static const struct range either_hash = { INDEXED_SHORT_HASH - 1,
					  INDEXED_SHORT_HASH };

/* What the hashes of a front-end profile show about its clang. */
enum evidence {
	NO_DIGESTS, /* so any release finds every function */
	FEW_SHORT_DIGESTS,
	SHORT_DIGESTS,
	LONG_DIGESTS,
};

static bool has_digest(const struct function *function)
{
	uint32_t counted = 0;

	if (!(function->shape >> 40)) /* hardly any is so small */
		return false;
	for (uint64_t rest = function->shape; rest; rest >>= CODE_BITS) {
		const uint64_t code = rest % (1 << CODE_BITS);

		if (!code || code > LAST_CODE)
			return true;
		counted += code <= LAST_COUNTED_CODE;
	}
	if (function->shape >> HASH_BITS)
		return true;
	/* One digest in a thousand passes for ten codes, but for its counters.
	 */
	return function->shape >> (HASH_BITS - CODE_BITS) &&
	       (function->counters <= counted ||
		function->counters > 1 + 2 * counted);
}

/* rustc's coverage has the kind of clang's front end, but its own hashes. */
static bool is_rust(const struct profile *profile, size_t function)
{
	const struct name *known = names_find_at(
		&profile->names, profile->functions.items[function].guid,
		function);
	const char *name =
		known ? name_text(&profile->names, known).text : NULL;

	return name && !strncmp(name, "_R", 2) && name[2] &&
	       strchr("CIMNXY", name[2]);
}

static enum evidence weigh_hashes(const struct profile *profile)
{
	uint64_t digests[DIGESTS_FOR_PROOF], recent[64] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		const uint64_t hash = function->shape;
		uint64_t *weighed = &recent[hash_mix(hash, 0) % 64];
		size_t known = 0;

		/* Functions of one structure share a hash, which counts once.
		 */
		if (*weighed == hash ||
		    (count == DIGESTS_FOR_PROOF && !(hash >> HASH_BITS)) ||
		    is_rust(profile, i))
			continue;
		*weighed = hash;
		if (!has_digest(function))
			continue;
		if (hash >> HASH_BITS)
			return LONG_DIGESTS;
		while (known < count && digests[known] != hash)
			known++;
		if (known == count)
			digests[count++] = hash;
	}
	return count == DIGESTS_FOR_PROOF ? SHORT_DIGESTS
	       : count			  ? FEW_SHORT_DIGESTS
					  : NO_DIGESTS;
}

static bool is_front_end(const struct profile *profile)
{
	return profile->functions.count && !(profile->series.kind & KIND_IR);
}

/*
 * Narrows a range with both kinds of hash in it, if the hashes show which they
 * are, or at least make `enough` of a case for short ones.
 */
static struct range narrow(const struct profile *profile, struct range range,
			   enum evidence enough)
{
	enum evidence evidence;

	if (!is_front_end(profile) || range.first > either_hash.first ||
	    range.last < either_hash.last)
		return range;
	evidence = weigh_hashes(profile);
	if (evidence == LONG_DIGESTS)
		range.last = either_hash.first;
	else if (evidence >= enough)
		range.first = either_hash.last;
	return range;
}

bool instrprof_add_versions(struct profile *profile, unsigned first,
			    unsigned last)
{
	const struct range range =
		narrow(profile, (struct range){ first, last }, SHORT_DIGESTS);

	return profile_is_blank(profile) ||
	       metadata_add(
		       &profile->metadata,
		       &(struct metadata_entry){
			       .type = METADATA_VERSIONS,
			       .key = (uint64_t[]){ range.first, range.last },
			       .key_count = 2 });
}

/*
 * A version that we chose for want of evidence must give way when the file is
 * merged with one that has some.
 */
bool instrprof_add_indexed_version(struct profile *profile, unsigned version)
{
	if (is_front_end(profile) &&
	    ((version == either_hash.first &&
	      weigh_hashes(profile) == NO_DIGESTS) ||
	     (version == either_hash.last &&
	      weigh_hashes(profile) == FEW_SHORT_DIGESTS)))
		return instrprof_add_versions(profile, either_hash.first,
					      either_hash.last);
	return instrprof_add_versions(profile, version, version);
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

/* Gives the version, and why no release suits all inputs, or else NULL. */
static const char *work_out(const struct profile *profile, unsigned *version)
{
	const bool front_end = is_front_end(profile);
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

	/*
	 * In doubt, take short hashes. Under them clang 22 finds every function
	 * either way, and an older one refuses the file aloud.
	 */
	fits = narrow(profile, fits, FEW_SHORT_DIGESTS);
	*version = MAX(MAX(fits.first, seen.first),
		       version_needed(profile, seen.last));
	if (*version > fits.last)
		return "these front-end profiles come from releases of LLVM "
		       "that hash functions differently";
	if (*version > MAX(seen.last, INDEXED_SUMMARY))
		return "memory profiles are written for LLVM 19 and later, "
		       "but these come from an older one";
	return NULL;
}

enum ctxprof_status instrprof_version(const struct profile *profile,
				      const struct instrprof_options *options,
				      unsigned *version,
				      struct ctxprof_error *err)
{
	const unsigned release = options->release;
	const char *conflict = release ? NULL : work_out(profile, version);
	char kind[KIND_TEXT];

	if (conflict && !options->never_ask)
		return fail(err, CTXPROF_AMBIGUOUS,
			    "%s; name the release that will read the file "
			    "with --llvm N",
			    conflict);
	if (conflict && options->note)
		options->note(options->context, conflict);
	if (!release)
		return CTXPROF_OK;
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
