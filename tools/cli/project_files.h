/* The files of a new plugin project. embed.sh writes this table at build time. */
#ifndef TENON_CLI_PROJECT_FILES_H
#define TENON_CLI_PROJECT_FILES_H

typedef struct project_file {
  const char *name;
  const unsigned char *text;
} project_file;

/* Ends with a NULL name. */
extern const project_file project_files[];

#endif
