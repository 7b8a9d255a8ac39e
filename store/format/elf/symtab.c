#include "store/format/elf/symtab.h"

#include <stdlib.h>

/* The positions in `paths` of those that end with a file's name. */
struct file {
	const char *name;
	size_t first, end;
};

struct symtab_reader {
	struct binary *binary;
	struct names *likely;
	struct names guesses;
	struct buffer name;

	/* From debug information: strings with a slash, by their last part. */
	ARRAY(const char *) paths;
	struct file file; /* of the last local symbol */
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(basename(*(const char *const *)a),
		      basename(*(const char *const *)b));
}

static enum ctxprof_status gather_paths(struct symtab_reader *reader,
					const char *section,
					struct ctxprof_error *err)
{
	struct bytes rest;
	const uint8_t *end;

	TRY(binary_section(reader->binary, section, &rest, err));
	while (rest.size && (end = memchr(rest.data, 0, rest.size))) {
		const char *text = (const char *)rest.data;

		if (strchr(text, '/') && !array_push(&reader->paths, text))
			return fail_nomem(err);
		rest.size -= (size_t)(end + 1 - rest.data);
		rest.data = end + 1;
	}
	return CTXPROF_OK;
}

/* Add "PREFIXpath;symbol", or with a NULL `path` the symbol alone. */
static bool add(struct symtab_reader *reader, struct names *names,
		const char *prefix, const char *path, struct span symbol)
{
	struct buffer *text = &reader->name;
	struct span name = symbol;

	if (path) {
		buffer_clear(text);
		buffer_put(text, prefix, strlen(prefix));
		buffer_put(text, path, strlen(path));
		buffer_put(text, ";", 1);
		buffer_put(text, symbol.text, symbol.length);
		name = (struct span){ (const char *)text->data, text->size };
	}
	return !text->failed && (name.length > MAX_NAME ||
				 names_set(names, guid_of(name), name));
}

static struct file find_file(const struct symtab_reader *reader,
			     const char *name)
{
	const char *const *paths = reader->paths.items;
	const char *const *found =
		paths ? bsearch(&name, paths, reader->paths.count,
				sizeof(*paths), compare_paths)
		      : NULL;
	struct file file = { .name = name };

	if (!found)
		return file;
	file.first = file.end = (size_t)(found - paths);
	while (file.first && !compare_paths(&paths[file.first - 1], &name))
		file.first--;
	while (file.end < reader->paths.count &&
	       !compare_paths(&paths[file.end], &name))
		file.end++;
	return file;
}

static bool add_local(struct symtab_reader *reader, const struct file *file,
		      struct span symbol)
{
	struct names *guesses = &reader->guesses;

	/* The linker makes hidden symbols local, too. */
	bool fine = add(reader, guesses, "", NULL, symbol) &&
		    add(reader, reader->likely, "", file->name, symbol) &&
		    add(reader, guesses, "./", file->name, symbol);

	for (size_t i = file->first; fine && i < file->end; i++) {
		const char *path = reader->paths.items[i];

		fine = add(reader, guesses, "", path, symbol) &&
		       add(reader, guesses, "./", path, symbol);
	}
	return fine;
}

/* Without what is added after instrumenting, such as ".llvm.42" or ".cold". */
static struct span original_symbol(const char *symbol)
{
	const char *unique = strstr(symbol, ".__uniq.");
	const char *rest = unique ? unique + strlen(".__uniq.") : symbol;

	return (struct span){ symbol,
			      (size_t)(rest - symbol) + strcspn(rest, ".@") };
}

static enum ctxprof_status read_symbols(struct binary *binary, Elf_Scn *section,
					size_t strings, symtab_visitor *visit,
					void *context,
					struct ctxprof_error *err)
{
	Elf_Data *data = elf_getdata(section, NULL);
	const char *file = "";
	GElf_Sym entry;

	if (!data)
		return binary_fail(err);
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *text =
			elf_strptr(binary->elf, strings, entry.st_name);
		struct symtab_symbol symbol = { .text = text };

		if (!text)
			return binary_fail(err);
		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			file = text;
		symbol.original = original_symbol(text);
		if (GELF_ST_TYPE(entry.st_info) != STT_FUNC ||
		    entry.st_shndx == SHN_UNDEF || !symbol.original.length)
			continue;
		if (GELF_ST_BIND(entry.st_info) == STB_LOCAL && *file)
			symbol.file = file;
		if (!visit(context, &symbol))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

enum ctxprof_status symtab_each_function(struct binary *binary,
					 symtab_visitor *visit, void *context,
					 struct ctxprof_error *err)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(binary->elf, section))) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return binary_fail(err);
		if (header.sh_type == SHT_SYMTAB ||
		    header.sh_type == SHT_DYNSYM)
			TRY(read_symbols(binary, section, header.sh_link, visit,
					 context, err));
	}
	return CTXPROF_OK;
}

static bool take_symbol(void *context, const struct symtab_symbol *symbol)
{
	struct symtab_reader *reader = context;

	if (!symbol->file)
		return add(reader, reader->likely, "", NULL, symbol->original);
	if (reader->file.name != symbol->file)
		reader->file = find_file(reader, symbol->file);
	return add_local(reader, &reader->file, symbol->original);
}

/* Instrumented x86-64 code passes each GUID as one 8-byte immediate. */
static enum ctxprof_status confirm_guesses(struct symtab_reader *reader,
					   struct ctxprof_error *err)
{
	struct bytes code;

	TRY(binary_section(reader->binary, ".text", &code, err));
	for (size_t i = 0; i + sizeof(uint64_t) <= code.size; i++) {
		const uint64_t guid = load64(code.data + i);
		const struct span name = names_get(&reader->guesses, guid);

		if (name.text && !names_set(reader->likely, guid, name))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_all(struct symtab_reader *reader,
				    struct ctxprof_error *err)
{
	TRY(gather_paths(reader, ".debug_str", err));
	TRY(gather_paths(reader, ".debug_line_str", err));
	if (reader->paths.count)
		qsort(reader->paths.items, reader->paths.count,
		      sizeof(*reader->paths.items), compare_paths);
	TRY(symtab_each_function(reader->binary, take_symbol, reader, err));
	return confirm_guesses(reader, err);
}

enum ctxprof_status symtab_read(struct names *names, struct binary *binary,
				struct ctxprof_error *err)
{
	struct symtab_reader reader = { .binary = binary, .likely = names };
	const enum ctxprof_status status = read_all(&reader, err);

	names_release(&reader.guesses);
	buffer_release(&reader.name);
	free(reader.paths.items);
	return status;
}
