/* Files without a name, for what is too large for memory. */
#ifndef BASE_TEMPORARY_H
#define BASE_TEMPORARY_H

/* $TMPDIR, or else "/var/tmp". */
const char *temporary_directory(void);

/* A new file there to read and write, or -1 with errno set. */
int temporary_open(void);

#endif
