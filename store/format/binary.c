#include "store/format/binary.h"

#include "runtime/raw/checksum.h"
#include "store/format/table.h"

#include <sys/stat.h>

enum ctxprof_status ctxprof_fail_elf(struct ctxprof_error *err)
{
	return ctxprof_fail(err, CTXPROF_CORRUPT, "cannot read it as ELF: %s",
			    elf_errmsg(-1));
}

enum ctxprof_status ctxprof_binary_section(struct ctxprof_binary *binary,
					   const char *name,
					   struct ctxprof_bytes *content,
					   struct ctxprof_error *err)
{
	Elf_Scn *section = NULL;
	size_t names;

	*content = (struct ctxprof_bytes){ 0 };
	if (elf_getshdrstrndx(binary->elf, &names))
		return ctxprof_fail_elf(err);
	while ((section = elf_nextscn(binary->elf, section))) {
		const Elf_Data *data;
		GElf_Shdr header;
		const char *its;

		if (!gelf_getshdr(section, &header) ||
		    !(its = elf_strptr(binary->elf, names, header.sh_name)))
			return ctxprof_fail_elf(err);
		if (strcmp(its, name) || header.sh_type == SHT_NOBITS)
			continue;
		if ((header.sh_flags & SHF_COMPRESSED &&
		     elf_compress(section, 0, 0) < 0) ||
		    !(data = elf_getdata(section, NULL)))
			return ctxprof_fail_elf(err);
		*content = (struct ctxprof_bytes){ data->d_buf, data->d_size };
		break;
	}
	return CTXPROF_OK;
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
			return ctxprof_fail_elf(err);
		ctxprof_store64(digest, ctxprof_raw_checksum(code->d_buf,
							     code->d_size));
		return CTXPROF_OK;
	}
	return ctxprof_fail(err, CTXPROF_CORRUPT, "it has no code");
}

static enum ctxprof_status identify(struct ctxprof_binary *binary,
				    uint64_t *module, struct ctxprof_error *err)
{
	struct ctxprof_bytes id;
	uint8_t digest[8];

	CTXPROF_TRY(
		ctxprof_binary_section(binary, ".note.gnu.build-id", &id, err));
	if (id.size > NOTE_HEADER_SIZE) {
		const Elf32_Nhdr *note = (const void *)id.data;

		if (note->n_descsz > id.size - NOTE_HEADER_SIZE)
			return ctxprof_fail(err, CTXPROF_CORRUPT,
					    "its build id is cut short");
		id = (struct ctxprof_bytes){ id.data + NOTE_HEADER_SIZE,
					     note->n_descsz };
	} else {
		CTXPROF_TRY(digest_code(binary->elf, digest, err));
		id = (struct ctxprof_bytes){ digest, sizeof(digest) };
	}
	if (id.size > CTXPROF_RAW_BUILD_MAX)
		id.size = CTXPROF_RAW_BUILD_MAX;
	ctxprof_format_hex(binary->build, id.data, id.size);
	*module = ctxprof_raw_module_id(id.data, id.size);
	return CTXPROF_OK;
}

static enum ctxprof_status check_header(Elf *elf, uint64_t file_size,
					struct ctxprof_error *err)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return ctxprof_fail(err, CTXPROF_UNSUPPORTED,
				    "not an ELF executable or shared library");
	/* libelf would take such a file for one without sections. */
	if (header.e_shoff > file_size ||
	    (uint64_t)header.e_shnum * header.e_shentsize >
		    file_size - header.e_shoff)
		return ctxprof_fail(err, CTXPROF_CORRUPT, "it is cut short");
	return CTXPROF_OK;
}

static enum ctxprof_status load(struct ctxprof_binary *binary,
				struct ctxprof_error *err)
{
	struct ctxprof_bytes table;
	struct stat status;
	uint64_t module = 0;

	if (fstat(fileno(binary->file), &status))
		return ctxprof_fail_errno(err, "cannot read it");
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(fileno(binary->file), ELF_C_READ, NULL);
	CTXPROF_TRY(check_header(binary->elf, (uint64_t)status.st_size, err));
	CTXPROF_TRY(identify(binary, &module, err));
	CTXPROF_TRY(ctxprof_binary_section(binary, CTXPROF_TABLE_SECTION,
					   &table, err));
	if (!table.size)
		return CTXPROF_OK;
	binary->table = ctxprof_table_new(module, table.size);
	if (!binary->table)
		return ctxprof_fail_nomem(err);
	memcpy(binary->table->data, table.data, table.size);
	return ctxprof_table_visit(binary->table, NULL, NULL, err);
}

enum ctxprof_status ctxprof_binary_open(struct ctxprof_binary *binary,
					const char *path,
					struct ctxprof_error *err)
{
	*binary = (struct ctxprof_binary){ .file = fopen(path, "re") };
	if (!binary->file)
		return ctxprof_fail_errno(err, "%s", path);
	return load(binary, err) ? ctxprof_fail_in(err, "%s", path)
				 : CTXPROF_OK;
}

void ctxprof_binary_close(struct ctxprof_binary *binary)
{
	ctxprof_table_unref(binary->table);
	elf_end(binary->elf);
	if (binary->file)
		fclose(binary->file);
}
