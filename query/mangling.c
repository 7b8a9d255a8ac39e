/*
 * libiberty parses a symbol into a tree, with its back references resolved. The
 * key of a node is a hash of its kind and of its children's keys, unless a rule
 * links that hash to another.
 */
#include "query/mangling.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

/* Both the parser and we recurse, about once for each byte. */
#define LONGEST_SYMBOL 8192

/* A rule may change the keys of another's fragments, which is then reapplied.
 */
#define PASSES 4

struct mangling_tree {
	const struct mangling_rules *rules;
	const char *text, *parsed; /* see parse() */
	const struct demangle_component *nodes;
	size_t room;	/* libiberty has at most so many */
	uint64_t *keys; /* by node, or 0; a tree shares its subtrees */
};

static uint64_t hash_link(const void *links, size_t position)
{
	return ((const struct keyed *)links)[position].key;
}

static const struct keyed *find_link(const struct mangling_rules *rules,
				     uint64_t key)
{
	if (rules->links.count)
		index_probe(slot, &rules->index, key)
			if (rules->links.items[*slot].key == key)
				return &rules->links.items[*slot];
	return NULL;
}

static uint64_t follow_links(const struct mangling_rules *rules, uint64_t key)
{
	key = key ?: 1;
	for (const struct keyed *link; (link = find_link(rules, key));)
		key = link->value;
	return key;
}

static uint64_t hash_name(const char *text, size_t length)
{
	return XXH3_64bits(text, length);
}

static uint64_t key_of(const struct mangling_tree *tree,
		       const struct demangle_component *node);

static bool is_node(const struct mangling_tree *tree, const void *pointer)
{
	return ((uintptr_t)pointer - (uintptr_t)tree->nodes) /
		       sizeof(*tree->nodes) <
	       tree->room;
}

/* A name is part of the symbol, or a constant such as "std". */
static const char *original(const struct mangling_tree *tree, const char *name)
{
	const size_t offset = (uintptr_t)name - (uintptr_t)tree->parsed;

	return offset < tree->room / 2 ? tree->text + offset : name;
}

static uint64_t hash_content(const struct mangling_tree *tree,
			     const struct demangle_component *node)
{
	const struct demangle_component *left = node->u.s_binary.left;

	switch (node->type) {
	/* Their names are those of the class, which comes before them. */
	case DEMANGLE_COMPONENT_CTOR:
		return node->u.s_ctor.kind;
	case DEMANGLE_COMPONENT_DTOR:
		return node->u.s_dtor.kind;
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
	case DEMANGLE_COMPONENT_NUMBER:
		return (uint64_t)node->u.s_number.number;
	case DEMANGLE_COMPONENT_CHARACTER:
		return (uint64_t)node->u.s_character.character;
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		return key_of(tree, node->u.s_extended_operator.name);
	case DEMANGLE_COMPONENT_FIXED_TYPE:
		return key_of(tree, node->u.s_fixed.length);
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		return hash_mix(key_of(tree, node->u.s_unary_num.sub),
				(uint64_t)node->u.s_unary_num.num);
	default:
		/* Built-in types and operators point into constant tables. */
		if (left && !is_node(tree, left))
			return (uintptr_t)left;
		return hash_mix(key_of(tree, left),
				key_of(tree, node->u.s_binary.right));
	}
}

static uint64_t key_of(const struct mangling_tree *tree,
		       const struct demangle_component *node)
{
	uint64_t *key, hash;

	if (!node || !is_node(tree, node))
		return 0;
	key = &tree->keys[node - tree->nodes];
	if (*key)
		return *key;
	if (node->type == DEMANGLE_COMPONENT_NAME)
		hash = hash_name(original(tree, node->u.s_name.s),
				 (size_t)node->u.s_name.len);
	else if (node->type == DEMANGLE_COMPONENT_SUB_STD)
		hash = hash_name(node->u.s_string.string,
				 (size_t)node->u.s_string.len);
	else
		hash = hash_mix(hash_content(tree, node), node->type);
	return *key = follow_links(tree->rules, hash);
}

/*
 * cplus_demangle_v3_components() leaves one flag on its stack uninitialised,
 * which must be set for it to read today's form of names such as T::value.
 */
__attribute__((noinline, no_sanitize_address)) static void set_stack(void)
{
	volatile char stack[512];

	for (size_t i = 0; i < sizeof(stack); i++)
		stack[i] = 1;
}

static const struct demangle_component *demangle(const char *text,
						 void **memory)
{
	const struct demangle_component *volatile root; /* so no tail call */

	set_stack();
	root = cplus_demangle_v3_components(
		text, DMGL_PARAMS | DMGL_TYPES | DMGL_VERBOSE, memory);
	return root;
}

/*
 * Since release 18, clang puts the declaration of a template parameter before
 * some arguments: "Ty", "Tp", or "Tn" and a type. libiberty cannot read that,
 * so its second try is a copy with "Dn" for each, a type of the same length.
 */
static const struct demangle_component *parse(struct mangling_tree *tree,
					      char *copy, void **memory)
{
	const struct demangle_component *root = demangle(tree->text, memory);

	tree->parsed = tree->text;
	if (root)
		return root;
	tree->parsed = memcpy(copy, tree->text, tree->room / 2 + 1);
	for (char *at = copy; (at = strchr(at, 'T')); at++) {
		if (at[1] && strchr("ypn", at[1])) {
			at[0] = 'D';
			at[1] = 'n';
		}
	}
	return demangle(copy, memory);
}

/* Of a symbol or a type. False if it is neither. */
static bool parse_key(const struct mangling_rules *rules, const char *mangled,
		      uint64_t *key)
{
	const size_t length = strlen(mangled);
	struct mangling_tree tree = { rules, mangled, .room = 2 * length };
	const struct demangle_component *root;
	char copy[LONGEST_SYMBOL + 1];
	void *memory;

	if (length > LONGEST_SYMBOL || !(root = parse(&tree, copy, &memory)))
		return false;
	tree.nodes = memory;
	tree.keys = calloc(tree.room + 1, sizeof(*tree.keys));
	*key = tree.keys ? key_of(&tree, root) : 0;
	free(tree.keys);
	free(memory);
	return true;
}

uint64_t mangling_key(const struct mangling_rules *rules, const char *symbol)
{
	uint64_t key;

	if (!strncmp(symbol, "_Z", 2) && parse_key(rules, symbol, &key))
		return key;
	return follow_links(rules, hash_name(symbol, strlen(symbol)));
}

static bool is(struct span span, const char *word)
{
	return span.length == strlen(word) &&
	       !strncasecmp(span.text, word, span.length);
}

static enum ctxprof_status make_side(char **side, struct span kind,
				     struct span fragment,
				     struct ctxprof_error *err)
{
	static const struct mangling_rules none;
	uint64_t key;

	/* On its own this abbreviation is no name, but rules use it as one. */
	if (fragment.length == 2 && !memcmp(fragment.text, "St", 2))
		fragment = span_of("3std");
	if (asprintf(side, "%s%.*s", is(kind, "type") ? "" : "_Z",
		     (int)fragment.length, fragment.text) < 0) {
		*side = NULL;
		return fail_nomem(err);
	}
	if (!parse_key(&none, *side, &key))
		return fail(err, CTXPROF_CORRUPT,
			    "expected a mangled %.*s, found '%.*s'",
			    (int)kind.length, kind.text, (int)fragment.length,
			    fragment.text);
	return CTXPROF_OK;
}

enum ctxprof_status mangling_rules_add(struct mangling_rules *rules,
				       struct span kind, struct span first,
				       struct span second,
				       struct ctxprof_error *err)
{
	char **sides;

	if (!is(kind, "name") && !is(kind, "type") && !is(kind, "encoding"))
		return fail(err, CTXPROF_CORRUPT,
			    "expected name, type or encoding before two "
			    "fragments, found '%.*s'",
			    (int)kind.length, kind.text);
	if (!array_push(&rules->list, (struct mangling_rule){ 0 }))
		return fail_nomem(err);
	sides = rules->list.items[rules->list.count - 1].sides;
	TRY(make_side(&sides[0], kind, first, err));
	return make_side(&sides[1], kind, second, err);
}

bool mangling_rules_seal(struct mangling_rules *rules)
{
	for (int pass = 0; pass < PASSES; pass++) {
		array_each(rule, &rules->list) {
			struct keyed link = { 0 };

			if (!parse_key(rules, rule->sides[1], &link.key) ||
			    !parse_key(rules, rule->sides[0], &link.value) ||
			    !link.key || !link.value)
				return false;
			if (link.key != link.value &&
			    (!array_push(&rules->links, link) ||
			     !index_update(&rules->index, rules->links.items,
					   rules->links.count, hash_link)))
				return false;
		}
	}
	return true;
}

void mangling_rules_release(struct mangling_rules *rules)
{
	array_each(rule, &rules->list) {
		free(rule->sides[0]);
		free(rule->sides[1]);
	}
	free(rules->list.items);
	free(rules->links.items);
	index_release(&rules->index);
}
