/* A loaded executable or shared library, as its ELF structures describe it. */
#ifndef RUNTIME_IMAGE_H
#define RUNTIME_IMAGE_H

#include "runtime/raw/raw.h"

struct rt_range {
	uintptr_t start;
	uintptr_t end;
};

static inline bool rt_range_has(struct rt_range range, uintptr_t address)
{
	return address - range.start < range.end - range.start;
}

/* Its pointers are good while it stays loaded. */
struct rt_image {
	const char *path; /* "" for the executable */
	uintptr_t bias;
	struct rt_range all, writable;
	const int32_t *unwind_index; /* .eh_frame_hdr, or NULL */
	uint8_t build[RAW_BUILD_MAX];
	uint32_t build_size;
};

/*
 * Describe the image that holds `address`. Without a GNU build id it gets the
 * checksum of its first executable segment. Takes the loader's lock.
 */
void rt_image_describe(struct rt_image *image, const void *address);

/* The contents of the first such note in any image, in load order, or NULL. */
const void *rt_image_first_note(const char *name, uint32_t type);

/* The start of the function that holds `address`, or 0. Needs no symbols. */
uintptr_t rt_image_function(const struct rt_image *image, uintptr_t address);

/*
 * A lasting copy of a section that is not loaded. NULL if the image's file
 * lacks it, or has been replaced by another build.
 */
const void *rt_image_section(const struct rt_image *image, const char *name,
			     size_t *size);

/* Call `visit` for each function in the symbol tables of the image's file. */
void rt_image_symbols(const struct rt_image *image,
		      void (*visit)(const char *name, uintptr_t address));

/* dlopen(), which leaves no error behind and fails in a static program. */
void *rt_dlopen(const char *path, int flags);

#endif
