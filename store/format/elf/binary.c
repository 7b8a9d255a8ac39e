#include "store/format/elf/binary.h"

#include "runtime/raw/checksum.h"
#include "store/model/source.h"
#include "store/model/table.h"

#include <sys/stat.h>

enum ctxprof_status binary_fail(struct ctxprof_error *err)
{
	return fail(err, CTXPROF_CORRUPT, "cannot read it as ELF: %s",
		    elf_errmsg(-1));
}

/* Leaves `*found` NULL and `*header` zeroed if there is no such section. */
static enum ctxprof_status find_section(struct binary *binary, const char *name,
					Elf_Scn **found, GElf_Shdr *header,
					struct ctxprof_error *err)
{
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return binary_fail(err);
	for (*found = NULL; (*found = elf_nextscn(binary->elf, *found));) {
		const char *its;

		if (!gelf_getshdr(*found, header) ||
		    !(its = elf_strptr(binary->elf, names, header->sh_name)))
			return binary_fail(err);
		if (!strcmp(its, name))
			return CTXPROF_OK;
	}
	*header = (GElf_Shdr){ 0 };
	return CTXPROF_OK;
}

enum ctxprof_status binary_section_header(struct binary *binary,
					  const char *name, GElf_Shdr *header,
					  struct ctxprof_error *err)
{
	Elf_Scn *section;

	return find_section(binary, name, &section, header, err);
}

enum ctxprof_status binary_section(struct binary *binary, const char *name,
				   struct bytes *content,
				   struct ctxprof_error *err)
{
	const Elf_Data *data;
	Elf_Scn *section;
	GElf_Shdr header;

	*content = (struct bytes){ 0 };
	TRY(find_section(binary, name, &section, &header, err));
	if (!section || header.sh_type == SHT_NOBITS)
		return CTXPROF_OK;
	if ((header.sh_flags & SHF_COMPRESSED &&
	     elf_compress(section, 0, 0) < 0) ||
	    !(data = elf_getdata(section, NULL)))
		return binary_fail(err);
	*content = (struct bytes){ data->d_buf, data->d_size };
	return CTXPROF_OK;
}

bool binary_has_symbol(struct binary *binary, const char *name)
{
	struct ctxprof_error ignored;
	struct bytes strings;

	return !binary_section(binary, ".strtab", &strings, &ignored) &&
	       strings.size &&
	       memmem(strings.data, strings.size, name, strlen(name) + 1);
}

/* A GNU note has three words and "GNU\0" before its content. */
#define NOTE_HEADER_SIZE 16

/* Without a build id the runtime takes a digest of the first code segment. */
static enum ctxprof_status digest_code(Elf *elf, uint8_t digest[8],
				       struct ctxprof_error *err)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		const Elf_Data *code;

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		code = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
					    segment.p_filesz, ELF_T_BYTE);
		if (!code)
			return binary_fail(err);
		store64(digest, raw_checksum(code->d_buf, code->d_size));
		return CTXPROF_OK;
	}
	return fail(err, CTXPROF_CORRUPT, "it has no code");
}

static enum ctxprof_status identify(struct binary *binary,
				    struct ctxprof_error *err)
{
	struct bytes id;
	uint8_t digest[8];

	TRY(binary_section(binary, ".note.gnu.build-id", &id, err));
	if (id.size > NOTE_HEADER_SIZE) {
		const Elf32_Nhdr *note = (const void *)id.data;

		if (note->n_descsz > id.size - NOTE_HEADER_SIZE)
			return fail(err, CTXPROF_CORRUPT,
				    "its build id is cut short");
		id = (struct bytes){ id.data + NOTE_HEADER_SIZE,
				     note->n_descsz };
	} else {
		TRY(digest_code(binary->elf, digest, err));
		id = (struct bytes){ digest, sizeof(digest) };
	}
	if (id.size > RAW_BUILD_MAX)
		id.size = RAW_BUILD_MAX;
	format_hex(binary->build, id.data, id.size);
	binary->module = raw_module_id(id.data, id.size);
	return CTXPROF_OK;
}

static enum ctxprof_status check_header(Elf *elf, uint64_t file_size,
					struct ctxprof_error *err)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return fail(err, CTXPROF_UNSUPPORTED,
			    "not an ELF executable or shared library");
	/* libelf would take such a file for one without sections. */
	if (header.e_shoff > file_size ||
	    (uint64_t)header.e_shnum * header.e_shentsize >
		    file_size - header.e_shoff)
		return fail(err, CTXPROF_CORRUPT, "it is cut short");
	return CTXPROF_OK;
}

static enum ctxprof_status load(struct binary *binary,
				struct ctxprof_error *err)
{
	struct bytes table;
	struct stat status;

	if (fstat(fileno(binary->file), &status))
		return fail_errno(err, "cannot read it");
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(fileno(binary->file), ELF_C_READ, NULL);
	TRY(check_header(binary->elf, (uint64_t)status.st_size, err));
	TRY(identify(binary, err));
	TRY(binary_section(binary, RAW_TABLE_SECTION, &table, err));
	if (!table.size)
		return CTXPROF_OK;
	binary->table = table_new(binary->module, table.size);
	if (!binary->table)
		return fail_nomem(err);
	memcpy(binary->table->data, table.data, table.size);
	return table_visit(binary->table, NULL, NULL, err);
}

enum ctxprof_status binary_open(struct binary *binary, const char *path,
				struct ctxprof_error *err)
{
	*binary = (struct binary){ .file = fopen(path, "re") };
	if (!binary->file)
		return fail_errno(err, "%s", path);
	return load(binary, err) ? fail_in(err, "%s", path) : CTXPROF_OK;
}

enum ctxprof_status binary_source_map(struct binary *binary,
				      struct function_table **map,
				      struct ctxprof_error *err)
{
	struct bytes content;

	*map = NULL;
	TRY(binary_section(binary, RAW_SOURCE_SECTION, &content, err));
	if (!content.size)
		return CTXPROF_OK;
	*map = table_of_source_map(binary->module, content);
	return *map ? source_map_check(*map, err) : fail_nomem(err);
}

void binary_close(struct binary *binary)
{
	table_unref(binary->table);
	elf_end(binary->elf);
	if (binary->file)
		fclose(binary->file);
}
