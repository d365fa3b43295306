/* Files and folders that appear whole or not at all: a full disk or a kill leaves what was there
 * before, and the new is synced before it replaces the old. Follow each successful open
 * with exactly one commit or discard. Paths are borrowed until then. */
#ifndef TENON_SUPPORT_OUTPUT_H
#define TENON_SUPPORT_OUTPUT_H

#include <limits.h>

#include "problem.h"

typedef struct output_file {
  FILE *stream; /* write here; errors are reported by the commit */
  const char *path;
  char target[PATH_MAX]; /* the path after its links; empty if the stream writes straight there */
  char temporary[PATH_MAX]; /* empty while the file has no name */
} output_file;

/* A link to a file is followed. "-" is standard output; it, a pipe and a device are written
 * directly. Opening early is harmless, and finds a bad path before long work is done. */
bool output_file_open(output_file *file, const char *path, problem *why);
bool output_file_commit(output_file *file, problem *why);
void output_file_discard(output_file *file);

/* Creates the folder and any missing parents. */
bool output_make_folders(const char *path, problem *why);

/* Files gathered in a hidden folder, then moved into `path` together. While one is open, SIGINT,
 * SIGTERM and SIGHUP are held back until it is cleaned up, so open one at a time, and briefly. What
 * SIGKILL leaves behind is removed by the next one opened in the same place. Writers of
 * one folder commit in turn. */
typedef struct output_folder {
  /* Optional. Whether a file in a subfolder that is being replaced is an earlier output, to be
   * dropped. Other files are kept. */
  bool (*is_stale)(const char *name);
  const char *path;
  char stage[PATH_MAX];
  int stage_descriptor;
  size_t file_count;
  bool must_be_new;
} output_folder;

/* With `must_be_new`, anything already at `path` is an error. Otherwise the new entries replace
 * those of the same names, and the folder's other contents stay. */
bool output_folder_open(output_folder *folder, const char *path, bool must_be_new, problem *why);
/* Adds a subfolder, which may stay empty. `name` is relative, and its parent has been added. */
bool output_folder_add_folder(output_folder *folder, const char *name, problem *why);
/* Adds a file, or gives NULL. Close the stream with output_folder_close_file. */
FILE *output_folder_add_file(output_folder *folder, const char *name, problem *why);
bool output_folder_close_file(output_folder *folder, FILE *stream, const char *name, problem *why);
bool output_folder_commit(output_folder *folder, problem *why);
void output_folder_discard(output_folder *folder);

#endif
