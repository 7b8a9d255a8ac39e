#include "compiler/object.h"

#include "compiler/bitcode.h"
#include "compiler/support.h"

#include <ctype.h>
#include <gelf.h>
#include <stdlib.h>

static bool add_data(Elf_Scn *section, void *bytes, size_t size)
{
	Elf_Data *data = elf_newdata(section);

	if (!data)
		return false;
	data->d_buf = bytes;
	data->d_size = size;
	data->d_align = 1;
	return true;
}

/* Gives the offset of the name, or 0. */
static GElf_Word add_section_name(Elf *elf)
{
	static char name[] = RAW_TABLE_SECTION;
	const Elf_Data *known;
	Elf_Scn *names;
	size_t index;

	if (elf_getshdrstrndx(elf, &index) ||
	    !(names = elf_getscn(elf, index)) ||
	    !(known = elf_getdata(names, NULL)) ||
	    !add_data(names, name, sizeof(name)))
		return 0;
	return (GElf_Word)known->d_size;
}

static bool add_section(Elf *elf, const struct piece *piece)
{
	GElf_Shdr header = {
		.sh_name = add_section_name(elf),
		.sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_GNU_RETAIN,
		.sh_addralign = 1,
	};
	Elf_Scn *section = elf_newscn(elf);
	GElf_Ehdr file;

	if (!header.sh_name || !section || !gelf_getehdr(elf, &file))
		return false;
	/* GNU ld heeds SHF_GNU_RETAIN only under this ABI. */
	file.e_ident[EI_OSABI] = ELFOSABI_GNU;
	return gelf_update_ehdr(elf, &file) &&
	       gelf_update_shdr(section, &header) &&
	       add_data(section, piece->bytes, piece->size);
}

/* libelf moves sections within the file, so all must be in memory first. */
static bool load_sections(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (!elf_getdata(section, NULL))
			return false;
	return true;
}

void object_extend_elf(const char *path, const struct piece *piece)
{
	FILE *file = open_file(path, "r+e");
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fileno(file), ELF_C_RDWR, NULL);
	if (!elf || !load_sections(elf) || !add_section(elf, piece) ||
	    !elf_flagelf(elf, ELF_C_SET, ELF_F_DIRTY | ELF_F_PERMISSIVE) ||
	    elf_update(elf, ELF_C_WRITE) < 0)
		die("%s: cannot add the function table: %s", path,
		    elf_errmsg(-1));
	elf_end(elf);
	close_file(file, path);
}

/* How a line of assembly is written in the file that is to hold it. */
struct dialect {
	const char *start, *end, *quote, *backslash;
};

static const struct dialect plain = { "\t", "\n", "\"", "\\" };
static const struct dialect within_ir = { "module asm \"", "\"\n", "\\22",
					  "\\\\" };

/* Closes the file. */
static void write_directives(FILE *file, const char *path,
			     const struct piece *piece,
			     const struct dialect *in)
{
	fprintf(file, "%s.pushsection %s,%saR%s,%%progbits%s", in->start,
		RAW_TABLE_SECTION, in->quote, in->quote, in->end);
	fprintf(file, "%s.ascii %s", in->start, in->quote);
	for (size_t i = 0; i < piece->size; i++) {
		if (isalpha(piece->bytes[i]) || piece->bytes[i] == '_')
			fputc(piece->bytes[i], file);
		else
			fprintf(file, "%s%o", in->backslash, piece->bytes[i]);
	}
	fprintf(file, "%s%s%s.popsection%s", in->quote, in->end, in->start,
		in->end);
	close_file(file, path);
}

void object_extend_assembly(const char *path, const struct piece *piece)
{
	write_directives(open_file(path, "ae"), path, piece, &plain);
}

void object_extend_ir(const char *path, const struct piece *piece)
{
	write_directives(open_file(path, "ae"), path, piece, &within_ir);
}

void object_extend_bitcode(const char *path, const struct piece *piece,
			   const struct ir_module *module)
{
	char *text = NULL;
	size_t size;

	write_directives(must(open_memstream(&text, &size)), path, piece,
			 &plain);
	bitcode_append(path, module, must(text));
	free(text);
}
