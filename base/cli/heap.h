#ifndef BASE_CLI_HEAP_H
#define BASE_CLI_HEAP_H

/*
 * Put the first 64 MiB of this process's heap in huge pages, where the kernel
 * has them. A usual profile is a few arrays of some megabytes each, and
 * faulting those in page by page takes as long as all the work on them. For
 * short commands only: all threads then share one arena, and freed memory is
 * not given back.
 */
void cli_heap_prepare(void);

#endif
