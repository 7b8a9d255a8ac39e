#include "runtime/roots.h"
#include "runtime/io.h"

#include <string.h>

#include "base/guid.h"
#include "base/units.h"
#include "runtime/raw/table.h"
#include "runtime/settings.h"

#define DEFAULT_DETECTION_NS (5 * SECOND)

struct root_name {
	const char *text;
	bool matched;
};

/* A root is known by its GUID or, from a symbol table, by its address. */
struct root {
	uint64_t identity;
	struct root_name *name; /* NULL if it was detected */
};

static struct root_name names[RT_MAX_ROOTS] RT_COLD_DATA;
static size_t name_count;
static struct root roots[4 * RT_MAX_ROOTS] RT_COLD_DATA;
static size_t root_count;
static bool outermost_are_roots;
static uint32_t ways;
static uint64_t epoch;

static struct root *find(uint64_t identity)
{
	size_t count = load_relaxed(&root_count);

	for (size_t i = 0; i < count; i++)
		if (load_acquire(&roots[i].identity) == identity)
			return &roots[i];
	return NULL;
}

static void add(uint64_t identity, struct root_name *name)
{
	size_t count = load_relaxed(&root_count);

	if (find(identity))
		return;
	do {
		if (count == sizeof(roots) / sizeof(roots[0]))
			return;
	} while (!compare_exchange(&root_count, &count, count + 1));
	roots[count].name = name;
	store_release(&roots[count].identity, identity);
}

void rt_roots_add(uint64_t guid)
{
	add(guid, NULL);
}

static void add_name(const char *text)
{
	names[name_count].text = text;
	add(guid_of(span_of(text)), &names[name_count++]);
}

uint64_t rt_roots_configure(const struct rt_module *host)
{
	const char *list = rt_settings.roots;
	uint64_t detection_ns = 0;

	outermost_are_roots =
		!*list && raw_table_is_rootless(host->table, host->table_size);
	while (*list && *(list += strspn(list, ", \t\r\n"))) {
		size_t length = strcspn(list, ",\r\n");
		const char *word = rt_keep_text(list, length);

		list += length;
		if (!word)
			break;
		if (!strcmp(word, "entry"))
			outermost_are_roots = true;
		else if (!strcmp(word, "auto"))
			detection_ns = DEFAULT_DETECTION_NS;
		else if (strncmp(word, "auto:", 5) && name_count < RT_MAX_ROOTS)
			add_name(word);
		else if (strncmp(word, "auto:", 5) ||
			 !parse_duration(word + 5, &detection_ns) ||
			 !detection_ns) {
			rt_report(0,
				  "ignoring CTXPROF_ROOTS from %.100s on: "
				  "expected entry, auto, a time as in "
				  "auto:10s, or up to %d names",
				  word, RT_MAX_ROOTS);
			break;
		}
	}
	return detection_ns;
}

/* ThinLTO appends ".llvm.NUMBER" to the static functions that it exports. */
static void match_symbol(const char *symbol, uint64_t identity)
{
	for (size_t i = 0; i < name_count; i++) {
		size_t length = strlen(names[i].text);

		if (strncmp(symbol, names[i].text, length) ||
		    (symbol[length] && strncmp(symbol + length, ".llvm.", 6)))
			continue;
		store_relaxed(&names[i].matched, true);
		add(identity, &names[i]);
	}
}

void rt_roots_resolve(const struct rt_module *module)
{
	struct raw_table table = { .bytes = module->table,
				   .size = module->table_size };
	struct raw_definition definition;

	if (!name_count)
		return;
	while (raw_table_next(&table, &definition))
		match_symbol(definition.symbol, definition.guid);
	rt_image_symbols(&module->image, match_symbol);
}

void rt_roots_check(void)
{
	for (size_t i = 0; i < name_count; i++) {
		if (!load_relaxed(&names[i].matched)) {
			rt_report(0,
				  "CTXPROF_ROOTS: found no function with "
				  "the symbol %.200s",
				  names[i].text);
			return;
		}
	}
}

static bool chosen(uint32_t way)
{
	if (!(load_relaxed(&ways) & way))
		__atomic_fetch_or(&ways, way, __ATOMIC_RELAXED);
	return true;
}

bool rt_roots_has(const struct rt_call *call, bool outermost)
{
	struct root *root = find(call->callee.guid);

	if (!root && call->address)
		root = find((uintptr_t)call->address);

	if (root && root->name)
		store_relaxed(&root->name->matched, true);
	if (call->is_root)
		return chosen(RAW_ROOTS_COMPILED);
	if (root)
		return chosen(root->name ? RAW_ROOTS_NAMED
					 : RAW_ROOTS_DETECTED);
	return outermost && outermost_are_roots && chosen(RAW_ROOTS_ENTRY);
}

uint32_t rt_roots_ways(void)
{
	return load_relaxed(&ways);
}

static bool is_stale(const struct rt_node *node, const void *unused)
{
	const struct rt_node *target = rt_edge_node(node->edge.target);

	(void)unused;
	if (target == target->root)
		return false;
	return target->root ? find(node->live.guid) != NULL : node != target;
}

/* Both sides write the epoch, so that one of them sees the other's work. */
void rt_roots_reconsider(void)
{
	__atomic_fetch_add(&epoch, 1, __ATOMIC_SEQ_CST);
	rt_trees_change_keys(RT_RETIRE, is_stale, NULL);
}

uint64_t rt_roots_epoch(void)
{
	return load_acquire(&epoch);
}

bool rt_roots_changed_since(uint64_t start)
{
	return __atomic_fetch_add(&epoch, 0, __ATOMIC_SEQ_CST) != start;
}
