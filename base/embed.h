/* Files of the source tree, built into the program. */
#ifndef BASE_EMBED_H
#define BASE_EMBED_H

/*
 * Defines the string `name` as the content of the text file at `path`. The
 * compiler does not know of this dependency, so a rules.mk must state it.
 */
#define EMBED(name, path)                                           \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path \
		"\"\n.byte 0\n.popsection");                        \
	extern const char(name)[] __attribute__((visibility("hidden")))

#endif
