#include "compiler/plugin/source_symbols.h"

#include "base/guid.h"

#include <limits.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Operands of LLVM's debug information, for which llvm-c has no getters. */
enum {
	FILE_NAME = 0,
	FILE_DIRECTORY = 1,
	SCOPE_PARENT = 1,
	SUBPROGRAM_NAME = 2,
	SUBPROGRAM_LINKAGE_NAME = 3,
};

static LLVMValueRef operand_of(const struct source_symbols *symbols,
			       LLVMMetadataRef node, unsigned operand)
{
	return LLVMGetOperand(LLVMMetadataAsValue(symbols->ir->context, node),
			      operand);
}

static const char *keep(struct source_symbols *symbols, const char *text,
			size_t length)
{
	return memcpy(must(arena_allocate(&symbols->arena, length + 1)), text,
		      length);
}

static const char *text_of(struct source_symbols *symbols, LLVMMetadataRef node,
			   unsigned operand)
{
	LLVMValueRef string = operand_of(symbols, node, operand);
	unsigned length = 0;
	const char *text = string ? LLVMGetMDString(string, &length) : NULL;

	return text ? keep(symbols, text, length) : "";
}

static uint32_t remember(struct source_symbols *symbols, uint64_t key,
			 size_t number)
{
	require(key_map_put(&symbols->numbers, key, (uint32_t)number));
	return (uint32_t)number;
}

struct source_symbols symbols_open(const struct ir *ir)
{
	struct source_symbols symbols = { .ir = ir, .directory = "" };
	LLVMValueRef unit;

	if (LLVMGetNamedMetadataNumOperands(ir->module, "llvm.dbg.cu") == 1) {
		LLVMGetNamedMetadataOperands(ir->module, "llvm.dbg.cu", &unit);
		symbols.directory = text_of(
			&symbols, LLVMDIScopeGetFile(LLVMValueAsMetadata(unit)),
			FILE_DIRECTORY);
	}
	return symbols;
}

void symbols_close(struct source_symbols *symbols)
{
	array_each(source, &symbols->texts) {
		free(source->text);
		free((void *)source->lines.items);
	}
	free(symbols->texts.items);
	free(symbols->files.items);
	free(symbols->list.items);
	key_map_release(&symbols->numbers);
	arena_release(&symbols->arena);
}

/* A source may have been a pipe, which cannot be read again. */
static void add_file(struct source_symbols *symbols, const char *path)
{
	struct raw_source_file file = { .path = path };
	struct source_text source = { 0 };
	struct stat status;
	size_t size;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		source.text = read_file(path, &size);
	if (source.text)
		file.checksum = raw_source_checksum(source.text, size);
	for (const char *at = source.text; at && *at;) {
		require(array_push(&source.lines, at));
		at += strcspn(at, "\r\n");
		at += *at ? 1 + starts_with(at, "\r\n") : 0;
	}
	require(array_push(&symbols->files, file) &&
		array_push(&symbols->texts, source));
}

uint32_t symbols_file(struct source_symbols *symbols, LLVMMetadataRef scope)
{
	LLVMMetadataRef node = LLVMDIScopeGetFile(scope);
	uint32_t number = key_map_get(&symbols->numbers, (uintptr_t)node);
	const char *path, *directory;
	char real[PATH_MAX];
	uint64_t key;

	if (!node || number != NO_INDEX)
		return number;
	path = text_of(symbols, node, FILE_NAME);
	directory = text_of(symbols, node, FILE_DIRECTORY);
	if (*directory && *path != '/' &&
	    strcmp(directory, symbols->directory) != 0) {
		char *whole = format("%s/%s", directory, path);

		path = keep(symbols, whole, strlen(whole));
		free(whole);
	}
	/* Clang reaches the C++ library by way of gcc's own folder. */
	if (*path == '/' && strstr(path, "/../") && realpath(path, real))
		path = keep(symbols, real, strlen(real));
	key = hash_mix(guid_of(span_of(path)), RAW_SCOPES);
	number = key_map_get(&symbols->numbers, key);
	if (number == NO_INDEX) {
		number = remember(symbols, key, symbols->files.count);
		add_file(symbols, path);
	}
	return remember(symbols, (uintptr_t)node, number);
}

bool symbols_may_be_at(struct source_symbols *symbols, LLVMMetadataRef location,
		       const char *set)
{
	const uint32_t file =
		symbols_file(symbols, LLVMDILocationGetScope(location));
	const size_t line = LLVMDILocationGetLine(location),
		     column = LLVMDILocationGetColumn(location);
	const char *text;

	if (file == RAW_SOURCE_NONE || !line ||
	    line > symbols->texts.items[file].lines.count)
		return true;
	text = symbols->texts.items[file].lines.items[line - 1];
	return !column || strnlen(text, column) < column ||
	       strchr(set, text[column - 1]);
}

static uint32_t add_symbol(struct source_symbols *symbols, const char *name,
			   enum raw_source_scope scope,
			   LLVMMetadataRef subprogram)
{
	struct raw_source_symbol *symbol;

	/* LLVM's mark for a name that is not to be mangled. */
	name += *name == '\1';
	symbol = must(key_map_intern(
		&symbols->numbers, hash_mix(guid_of(span_of(name)), scope),
		&symbols->list,
		(struct raw_source_symbol){ keep(symbols, name, strlen(name)),
					    scope, RAW_SOURCE_NONE, 0 }));
	if (subprogram) {
		symbol->file = symbols_file(symbols, subprogram);
		symbol->line = LLVMDISubprogramGetLine(subprogram);
	}
	return (uint32_t)(symbol - symbols->list.items);
}

uint32_t symbols_global(struct source_symbols *symbols, LLVMValueRef global,
			LLVMMetadataRef subprogram)
{
	const uint32_t known =
		key_map_get(&symbols->numbers, (uintptr_t)global);

	if (known != NO_INDEX && !subprogram)
		return known;
	return remember(symbols, (uintptr_t)global,
			add_symbol(symbols, ir_name(global),
				   ir_is_local(global) ? RAW_SCOPE_UNIT
						       : RAW_SCOPE_GLOBAL,
				   subprogram));
}

uint32_t symbols_library(struct source_symbols *symbols, const char *name)
{
	return add_symbol(symbols, name, RAW_SCOPE_GLOBAL, NULL);
}

/* Of a function that is gone, only the name tells whether it was static. */
static enum raw_source_scope scope_of(const char *name)
{
	return !starts_with(name, "_Z") || starts_with(name, "_ZL") ||
			       strstr(name, "_GLOBAL__N")
		       ? RAW_SCOPE_FILE
		       : RAW_SCOPE_GLOBAL;
}

uint32_t symbols_inlined(struct source_symbols *symbols,
			 LLVMMetadataRef location)
{
	LLVMMetadataRef scope = LLVMDILocationGetScope(location);
	const char *name;
	LLVMValueRef copy;
	uint32_t known;

	while (LLVMGetMetadataKind(scope) != LLVMDISubprogramMetadataKind)
		scope = LLVMValueAsMetadata(
			operand_of(symbols, scope, SCOPE_PARENT));
	known = key_map_get(&symbols->numbers, (uintptr_t)scope);
	if (known != NO_INDEX)
		return known;
	name = text_of(symbols, scope, SUBPROGRAM_LINKAGE_NAME);
	if (!*name)
		name = text_of(symbols, scope, SUBPROGRAM_NAME);
	copy = LLVMGetNamedFunction(symbols->ir->module, name);
	return remember(
		symbols, (uintptr_t)scope,
		copy ? symbols_global(symbols, copy, scope)
		     : add_symbol(symbols, name, scope_of(name), scope));
}
