/*
 * Which C++ symbols name the same function, given pairs of mangled fragments
 * that are to count as equal: the rules of clang's -fprofile-remapping-file.
 */
#ifndef QUERY_MANGLING_H
#define QUERY_MANGLING_H

#include "base/index.h"
#include "base/sort.h"
#include "base/text.h"

struct mangling_rule {
	char *sides[2]; /* as the demangler takes them */
};

/* Zeroed rules make each symbol equal only to itself. */
struct mangling_rules {
	ARRAY(struct mangling_rule) list;

	/* From the key of a fragment to that of an equal one. */
	keyed_array links;
	struct hash_index index;
};

/* `kind` is "name", "type" or "encoding". Seal the rules after the last. */
enum ctxprof_status mangling_rules_add(struct mangling_rules *rules,
				       struct span kind, struct span first,
				       struct span second,
				       struct ctxprof_error *err);
bool mangling_rules_seal(struct mangling_rules *rules);

/*
 * A hash that equal symbols share, within one process. A symbol that cannot be
 * demangled is a plain name. It is 0 when memory is out.
 */
uint64_t mangling_key(const struct mangling_rules *rules, const char *symbol);

void mangling_rules_release(struct mangling_rules *rules);

#endif
