#include "runtime/image.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/arena.h"
#include "runtime/os.h"
#include "runtime/raw/checksum.h"

/* Version 1, with a table of 32-bit offsets: what every linker writes. */
#define SORTED_UNWIND_INDEX 0x3b031b01

extern const Elf64_Ehdr __ehdr_start
	__attribute__((weak, visibility("hidden")));

struct note {
	const char *name;
	uint32_t type;
	const void *contents;
	size_t size;
};

static int find_note(struct dl_phdr_info *info, size_t size, void *wanted)
{
	struct note *note = wanted;
	size_t name_size = strlen(note->name) + 1;

	(void)size;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		size_t unit = segment->p_align == 8 ? 8 : 4;
		uintptr_t at = info->dlpi_addr + segment->p_vaddr;
		uintptr_t end = at + segment->p_memsz;

		while (segment->p_type == PT_NOTE &&
		       at + sizeof(Elf64_Nhdr) <= end) {
			const Elf64_Nhdr *header = (const Elf64_Nhdr *)at;
			uintptr_t contents = round_up(
				at + sizeof(*header) + header->n_namesz, unit);

			at = round_up(contents + header->n_descsz, unit);
			if (at > end || header->n_type != note->type ||
			    header->n_namesz != name_size ||
			    memcmp(header + 1, note->name, name_size))
				continue;
			note->contents = (const void *)contents;
			note->size = header->n_descsz;
			return 1;
		}
	}
	return 0;
}

const void *rt_image_first_note(const char *name, uint32_t type)
{
	struct note note = { .name = name, .type = type };

	dl_iterate_phdr(find_note, &note);
	return note.contents;
}

static void widen(struct rt_range *range, uintptr_t start, size_t size)
{
	if (!range->end)
		range->start = start;
	range->end = start + size;
}

struct image_search {
	struct rt_image *image;
	uintptr_t address;
};

static int describe(struct dl_phdr_info *info, size_t size, void *wanted)
{
	const struct image_search *search = wanted;
	struct rt_image image = { .path = info->dlpi_name,
				  .bias = info->dlpi_addr };
	struct note id = { .name = "GNU", .type = NT_GNU_BUILD_ID };
	struct rt_range code = { 0 };
	uint64_t digest;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_GNU_EH_FRAME)
			image.unwind_index = (const int32_t *)start;
		if (segment->p_type != PT_LOAD)
			continue;
		widen(&image.all, start, segment->p_memsz);
		if (segment->p_flags & PF_W)
			widen(&image.writable, start, segment->p_memsz);
		if (segment->p_flags & PF_X && !code.end)
			widen(&code, start, segment->p_filesz);
	}
	if (!rt_range_has(image.all, search->address))
		return 0;

	if (!find_note(info, size, &id)) {
		digest = raw_checksum((const void *)code.start,
				      code.end - code.start);
		id.contents = &digest;
		id.size = sizeof(digest);
	}
	image.build_size = id.size < sizeof(image.build) ? (uint32_t)id.size
							 : sizeof(image.build);
	memcpy(image.build, id.contents, image.build_size);
	*search->image = image;
	return 1;
}

void rt_image_describe(struct rt_image *image, const void *address)
{
	struct image_search search = { image, (uintptr_t)address };
	struct dl_phdr_info program = { .dlpi_name = "" };

	*image = (struct rt_image){ .path = "" };
	if (dl_iterate_phdr(describe, &search) || !&__ehdr_start)
		return;

	/* A static program calls malloc() before libc has listed it. */
	program.dlpi_phdr = (const Elf64_Phdr *)((uintptr_t)&__ehdr_start +
						 __ehdr_start.e_phoff);
	program.dlpi_phnum = __ehdr_start.e_phnum;
	if (__ehdr_start.e_type == ET_DYN)
		program.dlpi_addr = (uintptr_t)&__ehdr_start;
	describe(&program, sizeof(program), &search);
}

uintptr_t rt_image_function(const struct rt_image *image, uintptr_t address)
{
	const int32_t *index = image->unwind_index;
	intptr_t wanted = (intptr_t)(address - (uintptr_t)index);
	size_t low = 0, high;

	if (!index || index[0] != SORTED_UNWIND_INDEX)
		return 0;
	/* Two more words, the last a count, then pairs of start and entry. */
	for (high = (uint32_t)index[2]; low < high;) {
		size_t middle = (low + high) / 2;

		if (index[3 + 2 * middle] <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (uintptr_t)index + (uintptr_t)index[3 + 2 * (low - 1)] : 0;
}

static bool fits(uint64_t offset, uint64_t size, size_t file_size)
{
	return offset <= file_size && size <= file_size - offset;
}

/* An image's file, mapped. */
struct image_file {
	const char *bytes;
	size_t size;
	const Elf64_Shdr *sections; /* NULL if it cannot be read */
	size_t section_count, names;
};

static struct image_file map_file(const struct rt_image *image)
{
	int fd = open(*image->path ? image->path : "/proc/self/exe",
		      O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct image_file file = { 0 };
	const Elf64_Ehdr *header = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return file;
	if (!fstat(fd, &status) && (size_t)status.st_size >= sizeof(*header))
		header = mmap(NULL, (size_t)status.st_size, PROT_READ,
			      MAP_PRIVATE, fd, 0);
	close(fd);
	if (header == MAP_FAILED)
		return file;
	file.bytes = (const char *)header;
	file.size = (size_t)status.st_size;
	if (fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr),
		 file.size)) {
		file.sections =
			(const Elf64_Shdr *)(file.bytes + header->e_shoff);
		file.section_count = header->e_shnum;
		file.names = header->e_shstrndx;
	}
	return file;
}

static void unmap_file(const struct image_file *file)
{
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
}

/* A section of strings, if it is sound. */
static const Elf64_Shdr *strings_at(const struct image_file *file,
				    size_t number)
{
	const Elf64_Shdr *names =
		number < file->section_count ? &file->sections[number] : NULL;

	return names && names->sh_size &&
			       fits(names->sh_offset, names->sh_size,
				    file->size) &&
			       !file->bytes[names->sh_offset + names->sh_size -
					    1]
		       ? names
		       : NULL;
}

static const char *find_section(const struct image_file *file, const char *name,
				size_t *size)
{
	const Elf64_Shdr *names = strings_at(file, file->names);

	for (size_t i = 0; names && i < file->section_count; i++) {
		const Elf64_Shdr *section = &file->sections[i];

		if (section->sh_name < names->sh_size &&
		    !strcmp(file->bytes + names->sh_offset + section->sh_name,
			    name) &&
		    section->sh_type != SHT_NOBITS && section->sh_size &&
		    fits(section->sh_offset, section->sh_size, file->size)) {
			*size = section->sh_size;
			return file->bytes + section->sh_offset;
		}
	}
	return NULL;
}

const void *rt_image_section(const struct rt_image *image, const char *name,
			     size_t *size)
{
	const struct image_file file = map_file(image);
	size_t note_size = 0;
	const char *note =
		find_section(&file, ".note.gnu.build-id", &note_size);
	const char *section = find_section(&file, name, size);
	void *copy = NULL;

	if (section &&
	    (!*image->path || (note && memmem(note, note_size, image->build,
					      image->build_size))))
		copy = rt_allocate(*size);
	if (copy)
		memcpy(copy, section, *size);
	unmap_file(&file);
	return copy;
}

void rt_image_symbols(const struct rt_image *image,
		      void (*visit)(const char *name, uintptr_t address))
{
	const struct image_file file = map_file(image);

	for (size_t i = 0; i < file.section_count; i++) {
		const Elf64_Shdr *table = &file.sections[i];
		const Elf64_Shdr *names = strings_at(&file, table->sh_link);
		const Elf64_Sym *symbols;

		if (table->sh_type != SHT_SYMTAB || !names ||
		    !fits(table->sh_offset, table->sh_size, file.size))
			continue;
		symbols = (const Elf64_Sym *)(file.bytes + table->sh_offset);
		for (size_t n = table->sh_size / sizeof(*symbols); n--;)
			if (ELF64_ST_TYPE(symbols[n].st_info) == STT_FUNC &&
			    symbols[n].st_shndx != SHN_UNDEF &&
			    symbols[n].st_name < names->sh_size)
				visit(file.bytes + names->sh_offset +
					      symbols[n].st_name,
				      image->bias + symbols[n].st_value);
	}
	unmap_file(&file);
}

/* Looked up, because naming dlopen() makes a static link print a warning. */
void *rt_dlopen(const char *path, int flags)
{
	void *(*open_library)(const char *, int) =
		dlsym(RTLD_DEFAULT, "dlopen");
	void *library = open_library ? open_library(path, flags) : NULL;

	if (!library)
		dlerror(); /* or the program's next call would get our error */
	return library;
}
