#include "query/path.h"

#include "query/symbol.h"

/* What follows a step whose function takes the first `length` bytes. */
static const char *finish_step(const struct ctxprof_node *node,
			       const char *path, size_t length)
{
	const char *rest = path + length;
	uint64_t site;

	if (*rest == '@') {
		const struct ctxprof_span number = { rest + 1,
						     strcspn(rest + 1, "/") };

		if (!ctxprof_node_has_callsite(node) ||
		    !ctxprof_parse_u64(number, &site) || site != node->site)
			return NULL;
		rest += 1 + number.length;
	}
	if (*rest == '/')
		return rest + 1;
	return *rest ? NULL : rest;
}

static const char *after_name(const struct ctxprof_node *node, const char *path,
			      const char *name)
{
	const size_t length = strlen(name);

	return length && !strncmp(path, name, length)
		       ? finish_step(node, path, length)
		       : NULL;
}

const char *ctxprof_path_step(struct ctxprof_namer *namer,
			      const struct ctxprof_profile *profile,
			      const struct ctxprof_node *node, const char *path)
{
	const uint64_t guid = ctxprof_node_guid(profile, node);
	struct ctxprof_span word, symbol;
	const char *rest = NULL;
	uint64_t number;

	if (!strncmp(path, ".../", 4)) {
		if (node->kind != CTXPROF_NODE_FLAT &&
		    node->kind != CTXPROF_NODE_UNHANDLED)
			return NULL;
		path += 4;
	} else if (node->kind == CTXPROF_NODE_UNHANDLED) {
		return NULL;
	}
	word = (struct ctxprof_span){ path, strcspn(path, "@/") };
	if (ctxprof_parse_u64(word, &number))
		return number == guid ? finish_step(node, path, word.length)
				      : NULL;
	/* A symbol is its own GUID, whether or not the store has its name. */
	if (ctxprof_guid(word) == guid)
		return finish_step(node, path, word.length);

	symbol = ctxprof_namer_symbol(namer, guid);
	if (!symbol.text)
		return NULL;
	rest = after_name(node, path, symbol.text);
	rest = rest ?: after_name(node, path, ctxprof_symbol_of(symbol).text);
	rest = rest
		       ?: after_name(node, path,
				     ctxprof_namer_get(namer, guid,
						       CTXPROF_NAME_DISPLAY));
	for (const char *name =
		     ctxprof_namer_get(namer, guid, CTXPROF_NAME_SHORT);
	     name && !rest; name = ctxprof_name_unqualify(name))
		rest = after_name(node, path, name);
	return rest;
}
