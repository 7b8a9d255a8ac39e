#include "query/path.h"

#include "query/symbol.h"

/* What follows a step whose function takes the first `length` bytes. */
static const char *finish_step(const struct node *node, const char *path,
			       size_t length)
{
	const char *rest = path + length;
	uint64_t site;

	if (*rest == '@') {
		const struct span number = { rest + 1,
					     strcspn(rest + 1, "/*") };

		if (!query_node_has_callsite(node) ||
		    !parse_u64(number, &site) ||
		    (site != node->site && node->site != NO_INDEX))
			return NULL;
		rest += 1 + number.length;
	}
	/* The mark of folded recursion, as answers show it. */
	rest += *rest == '*';
	if (*rest == '/')
		return rest + 1;
	return *rest ? NULL : rest;
}

static const char *after_name(const struct node *node, const char *path,
			      const char *name)
{
	const size_t length = strlen(name);

	return length && !strncmp(path, name, length)
		       ? finish_step(node, path, length)
		       : NULL;
}

const char *query_path_step(struct query_namer *namer,
			    const struct profile *profile,
			    const struct node *node, const char *path)
{
	const uint64_t guid = node_guid(profile, node);
	struct span word, symbol;
	const char *rest = NULL;
	uint64_t number;

	if (!strncmp(path, ".../", 4)) {
		if (node->kind != NODE_FLAT && node->kind != NODE_UNHANDLED)
			return NULL;
		path += 4;
	} else if (node->kind == NODE_UNHANDLED) {
		return NULL;
	}
	word = (struct span){ path, strcspn(path, "@/") };
	if (parse_u64(word, &number))
		return number == guid ? finish_step(node, path, word.length)
				      : NULL;
	/* A symbol is its own GUID, whether or not the store has its name. */
	if (guid_of(word) == guid)
		return finish_step(node, path, word.length);

	symbol = query_namer_symbol(namer, guid);
	if (!symbol.text)
		return NULL;
	rest = after_name(node, path, symbol.text);
	rest = rest ?: after_name(node, path, query_symbol_of(symbol).text);
	rest = rest
		       ?: after_name(node, path,
				     query_namer_get(namer, guid,
						     QUERY_NAME_DISPLAY));
	for (const char *name = query_namer_get(namer, guid, QUERY_NAME_SHORT);
	     name && !rest; name = query_name_unqualify(name))
		rest = after_name(node, path, name);
	return rest;
}
