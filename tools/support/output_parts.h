/* What output_file.c and output_folder.c share. */
#ifndef TENON_SUPPORT_OUTPUT_PARTS_H
#define TENON_SUPPORT_OUTPUT_PARTS_H

#include "output.h"

#define OUTPUT_HIDDEN_PREFIX ".tenon-partial-"

/* These fail with errno set. */
bool output_copy_path(char to[PATH_MAX], const char *from);
bool output_parent(char parent[PATH_MAX], const char *path);
/* A fresh name in `folder`. */
bool output_hidden_name(char name[PATH_MAX], const char *folder);
/* Puts a file or folder on the disk, if its file system knows how. */
bool output_sync(int at, const char *name);
/* The same for the folder that holds `path`, as far as that can be read. */
void output_sync_parent(const char *path);
/* Closes the stream, and fails if any write to it did. */
bool output_close(FILE *stream);

#endif
