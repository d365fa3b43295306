/* tenon new */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "project_files.h"
#include "support/output.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The new name replaces the one that each template has in the tree. */
static const char template_name[] = "custom_device";
static const char starter_name[] = "starter";

static bool is_valid_name(const char *name) {
  return strspn(name, LETTERS) > 0 && !name[strspn(name, LETTERS "0123456789_-")] &&
         strlen(name) < 64;
}

/* With a NULL `name`, the text is written as it is. */
static bool add_file(output_folder *project, const char *file, const char *text,
                     const char *old_name, const char *name, problem *why) {
  FILE *stream = output_folder_add_file(project, file, why);
  if (!stream) {
    return false;
  }
  for (const char *at; name && (at = strstr(text, old_name)); text = at + strlen(old_name)) {
    fprintf(stream, "%.*s%s", (int)(at - text), text, name);
  }
  fputs(text, stream);
  return output_folder_close_file(project, stream, file, why);
}

static bool add_files(output_folder *project, const char *name, bool primitives, problem *why) {
  bool ok = output_folder_add_folder(project, "include", why) &&
            output_folder_add_folder(project, "include/tenon", why);
  for (const project_file *file = project_files; ok && file->name; file++) {
    bool is_header = strchr(file->name, '/') != NULL;
    bool is_starter = strcmp(file->name, "primitives.c") == 0;
    if (primitives ? strcmp(file->name, "plugin.c") != 0 : !is_starter) {
      ok = add_file(project, is_starter ? "plugin.c" : file->name, (const char *)file->text,
                    is_starter ? starter_name : template_name, is_header ? NULL : name, why);
    }
  }
  /* Lets the project's `make test` find this program when it is not on PATH. */
  char program[PATH_MAX];
  if (ok && realpath("/proc/self/exe", program)) {
    ok = add_file(project, ".tenon-path", program, NULL, NULL, why);
  }
  return ok;
}

static void warn_if_taken(const char *name) {
  tenon_runtime *runtime = start_runtime();
  const tenon_finding *other = runtime ? find_backend(runtime, name) : NULL;
  if (other) {
    warn_user("%s has this name too, and only the first plugin of a name is used", other->path);
  }
  tenon_runtime_release(runtime);
}

static int create_project(const invocation *call) {
  const char *name = call->words[0];
  if (!is_valid_name(name)) {
    return fail_usage(call->command,
                      "the name is \"%s\", but must start with a letter and have at most 63 "
                      "letters, digits, _ and -",
                      name);
  }
  output_folder project;
  problem why;
  if (!output_folder_open(&project, name, true, &why)) {
    return fail("%s", why.text);
  }
  if (!add_files(&project, name, call->primitives, &why)) {
    output_folder_discard(&project);
    return fail("%s", why.text);
  }
  if (!output_folder_commit(&project, &why)) {
    return fail("%s", why.text);
  }
  printf("Wrote the plugin project %s/. Its code is in %s/plugin.c. Next:\n\n", name, name);
  printf("  make -C %s test\n", name);
  printf("  export TENON_PLUGIN_PATH=\"$PWD/%s\" TENON_BACKEND=%s\n", name, name);
  puts("  tenon devices");
  warn_if_taken(name);
  return EXIT_SUCCESS;
}

const command new_command = {
    .name = "new",
    .summary = "start a plugin project for a new device",
    .help = "Usage: tenon new NAME [--primitives]\n\n"
            "Writes a working plugin into the new folder ./NAME, with the ABI headers, a Makefile\n"
            "and a README. There, 'make' builds libtenon_NAME.so with only a C compiler, and\n"
            "'make test' checks it with the conformance kit. Nothing is ever overwritten.\n\n"
            "Options:\n"
            "  --primitives   add the twelve primitives as plain loops, from which Tenon derives\n"
            "                 the ops of whole models\n\n"
            "Example:\n"
            "  tenon new acme && make -C acme test\n",
    .options = TAKES_PRIMITIVES,
    .most_words = 1,
    .first_word = "a name for the plugin",
    .alone = create_project,
};
