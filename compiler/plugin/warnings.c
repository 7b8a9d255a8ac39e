#include "compiler/plugin/warnings.h"

#include <stdlib.h>

/* For each root, its calls if the inliner may take them. */
static size_t *calls_before;

static size_t inlinable_calls(LLVMValueRef function)
{
	size_t calls = 0;

	if (!function || LLVMIsDeclaration(function) ||
	    ir_has(function, "noinline"))
		return 0;
	each_use(use, function)
		calls += ir_is_callsite(LLVMGetUser(use)) &&
			 LLVMGetCalledValue(LLVMGetUser(use)) == function;
	return calls;
}

static const char *source_of(LLVMModuleRef module)
{
	size_t length;

	return LLVMGetSourceFileName(module, &length);
}

void warnings_note_roots(LLVMModuleRef module, const struct words *roots)
{
	calls_before = must(calloc(roots->count + 1, sizeof(*calls_before)));
	for (size_t i = 0; i < roots->count; i++)
		calls_before[i] = inlinable_calls(
			LLVMGetNamedFunction(module, roots->items[i]));
}

void warnings_check_roots(LLVMModuleRef module, const struct words *roots,
			  struct words *vanished)
{
	for (size_t i = 0; i < roots->count; i++) {
		LLVMValueRef root =
			LLVMGetNamedFunction(module, roots->items[i]);

		if (inlinable_calls(root) >= calls_before[i])
			continue;
		warning("%s: root %s was inlined before it could be counted; "
			"declare it __attribute__((noinline))",
			source_of(module), roots->items[i]);
		if (!root)
			words_add(vanished, roots->items[i]);
	}
	free(calls_before);
}

struct path_search {
	const struct ir *ir;
	char *own;   /* this file's path, as in its functions' names */
	char *other; /* the profile's */
	bool has_own;
};

static const char *file_name(const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);

	return slash ? slash + 1 : path;
}

static void look_at(const char *record, void *context)
{
	struct path_search *search = context;
	const char *end = strrchr(record, ';'), *name, *own_name;
	LLVMValueRef function;

	if (!end)
		return;
	name = file_name(record, (size_t)(end - record));
	own_name = file_name(search->own, strlen(search->own));
	if (strlen(own_name) != (size_t)(end - name) ||
	    !starts_with(name, own_name))
		return;
	function = LLVMGetNamedFunction(search->ir->module, end + 1);
	if (name - record == own_name - search->own &&
	    starts_with(record, search->own))
		search->has_own = true;
	else if (!search->other && function && ir_is_local(function))
		search->other = format("%.*s", (int)(end - record), record);
}

void warnings_check_paths(const struct ir *ir, const char *profile)
{
	struct path_search search = { .ir = ir };
	LLVMValueRef example = NULL;

	/* One static function with a record saves the search.
	 */
	each_function(function, ir->module) {
		if (!ir_is_local(function))
			continue;
		if (ir_metadata(ir, function, "prof"))
			return;
		example = example ?: function;
	}
	if (!example)
		return;
	search.own = must(shim_profile_name(example));
	*(strrchr(search.own, ';') ?: search.own) = '\0';
	shim_each_record(profile, look_at, &search);
	if (search.other && !search.has_own)
		warning("%s: its static functions get no profile, since %s "
			"knows it as %s; spell the path alike, or export with "
			"--path-map %s=%s",
			source_of(ir->module), profile, search.other,
			search.other, search.own);
	free(search.own);
	free(search.other);
}
