#include "compiler/link_check.h"

#include "runtime/raw/table.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

struct linked_module {
	const char *path;
	Elf *elf;
	struct raw_table table; /* at its start */
};

static Elf_Data *section_data(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) &&
				      gelf_getshdr(section, header);) {
		const char *its = elf_strptr(elf, names, header->sh_name);

		if (its && !strcmp(its, name))
			return elf_getdata(section, NULL);
	}
	return NULL;
}

static bool imports(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Data *symbols = section_data(elf, ".dynsym", &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *its =
			elf_strptr(elf, header.sh_link, symbol.st_name);

		if (its && symbol.st_shndx == SHN_UNDEF && !strcmp(its, name))
			return true;
	}
	return false;
}

static void check_root(const struct linked_module *module, const char *root)
{
	const char *scope = strrchr(root, ':');
	const char *name = scope ? scope + 1 : root;
	const int length = (int)strcspn(name, "(");
	char *mangled = format("%d%.*s", length, length, name);
	struct raw_table at = module->table;
	struct raw_definition function;
	const char *similar = NULL, *unmarked = NULL;

	while (raw_table_next(&at, &function)) {
		const bool same = !strcmp(function.symbol, root);

		if (same && function.flags & RAW_DEFINITION_ROOT)
			goto done;
		if (same)
			unmarked = at.unit.source;
		else if (!similar && starts_with(function.symbol, "_Z") &&
			 strstr(function.symbol, mangled))
			similar = function.symbol;
	}
	if (unmarked)
		warning("%s: %s is no root, since %s was compiled without "
			"--ctxprof-root=%s",
			module->path, root, unmarked, root);
	else if (similar)
		warning("%s: no object defines root %s; C++ roots go by their "
			"mangled names, such as %s",
			module->path, root, similar);
	else if (!imports(module->elf, root))
		warning("%s: no object defines root %s; it is misspelt, or was "
			"inlined away and needs __attribute__((noinline))",
			module->path, root);
done:
	free(mangled);
}

static void check_roots(const struct linked_module *module,
			const struct words *given)
{
	struct raw_table at = module->table;
	struct words roots = { 0 };

	words_append(&roots, given->items);
	while (raw_table_next_unit(&at)) {
		for (const char *line = at.unit.roots, *end;
		     (end = strchr(line, '\n')); line = end + 1) {
			char *root = format("%.*s", (int)(end - line), line);

			if (is_listed(root, roots.items))
				free(root);
			else
				words_add(&roots, root);
		}
	}
	for (size_t i = 0; i < roots.count; i++)
		check_root(module, roots.items[i]);
	free(roots.items);
}

void link_check(const char *path, const struct words *roots)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct linked_module module = { .path = path };
	const Elf_Data *table;
	GElf_Shdr header;

	/* A link may succeed and leave nothing, as with -Wl,--version. */
	if (fd < 0)
		return;
	elf_version(EV_CURRENT);
	module.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	table = section_data(module.elf, RAW_TABLE_SECTION, &header);
	if (table && table->d_buf) {
		module.table.bytes = table->d_buf;
		module.table.size = table->d_size;
		check_roots(&module, roots);
	}
	elf_end(module.elf);
	close(fd);
}
