#include "loader/discovery.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"
#include "loader/load.h"
#include "loader/trial.h"

static char install_folder[PATH_MAX + 16];

/* Done as the library loads: its path may be relative, and the host may change directory later. */
__attribute__((constructor)) static void find_install_folder(void) {
  Dl_info library;
  char path[PATH_MAX];
  if (dladdr(install_folder, &library) && library.dli_fname && realpath(library.dli_fname, path)) {
    *strrchr(path, '/') = '\0';
    snprintf(install_folder, sizeof install_folder, "%s/tenon", path);
  }
}

const char *tn_install_folder(void) { return install_folder; }

/* Ours are the files of these names in the installed folder, however the search reached them. */
static bool is_bundled(const struct stat *file) {
  static const char *const names[] = {"cpu", "opencl", "xpu_stub", "custom_device", "foreign"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    char path[sizeof install_folder + 64];
    struct stat ours;
    snprintf(path, sizeof path, "%s/plugins/libtenon_%s.so", install_folder, names[i]);
    if (stat(path, &ours) == 0 && ours.st_dev == file->st_dev && ours.st_ino == file->st_ino) {
      return true;
    }
  }
  return false;
}

static tenon_status visit_file(tn_plugin *plugin, const struct stat *file) {
  if (!S_ISREG(file->st_mode)) {
    return tn_finding_reject(plugin, TENON_FOUND_FAILED, "Give the path of a libtenon_NAME.so.",
                             "it is not a regular file");
  }
  for (const tn_plugin *other = plugin->runtime->plugins; other != plugin; other = other->next) {
    if (other->file_inode == file->st_ino && other->file_device == file->st_dev) {
      return tn_finding_reject(plugin, TENON_FOUND_REPEATED, "", "it is the same file as %s",
                               other->finding.path);
    }
  }
  plugin->file_device = file->st_dev;
  plugin->file_inode = file->st_ino;
  if (plugin->runtime->trial_seconds == 0 || is_bundled(file)) {
    return tn_plugin_load(plugin);
  }
  return tn_plugin_try_and_load(plugin);
}

static tenon_status reject_unreadable(tn_plugin *plugin, int error) {
  if (error == ENOMEM) {
    return tn_no_memory();
  }
  char text[256];
  return tn_finding_reject(plugin, TENON_FOUND_FAILED, "Check the path and its permissions.", "%s",
                           strerror_r(error, text, sizeof text));
}

static int is_plugin_name(const struct dirent *entry) {
  const size_t length = strlen(entry->d_name);
  return strncmp(entry->d_name, "libtenon_", 9) == 0 && length > 12 &&
         strcmp(entry->d_name + length - 3, ".so") == 0;
}

/* Not alphasort, whose order follows the locale. */
static int by_bytes(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

/* Adds a finding for the path, made absolute so that dlopen never searches for it. If it cannot be
 * read, the finding says so and file->st_mode is 0. */
static tenon_status look_at(tenon_runtime *runtime, const char *path, const char *source,
                            tn_plugin **out_plugin, struct stat *file) {
  char absolute[PATH_MAX];
  const bool found = stat(path, file) == 0 && (path[0] == '/' || realpath(path, absolute));
  const int error = errno;
  *out_plugin = tn_finding_add(runtime, found && path[0] != '/' ? absolute : path, source);
  if (!*out_plugin) {
    return tn_no_memory();
  }
  if (found) {
    return TENON_OK;
  }
  file->st_mode = 0;
  return reject_unreadable(*out_plugin, error);
}

static tenon_status visit_plugin(tenon_runtime *runtime, const char *path, const char *source,
                                 tn_plugin **out_plugin) {
  struct stat file;
  TN_TRY(look_at(runtime, path, source, out_plugin, &file));
  return file.st_mode ? visit_file(*out_plugin, &file) : TENON_OK;
}

static tenon_status visit_folder(tn_plugin *folder) {
  struct dirent **entries;
  const char *base = folder->finding.path;
  const int count = scandir(base, &entries, is_plugin_name, by_bytes);
  if (count < 0) {
    return reject_unreadable(folder, errno);
  }
  folder->finding.outcome = TENON_FOUND_FOLDER;
  tenon_status status = TENON_OK;
  for (int i = 0; i < count; i++) {
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s%s%s", base, base[strlen(base) - 1] == '/' ? "" : "/",
             entries[i]->d_name);
    free(entries[i]);
    tn_plugin *plugin;
    if (status == TENON_OK) {
      status = visit_plugin(folder->runtime, path, folder->finding.source, &plugin);
    }
  }
  free(entries);
  return status;
}

static tenon_status visit_place(tenon_runtime *runtime, const char *path, const char *source) {
  tn_plugin *place;
  struct stat file;
  TN_TRY(look_at(runtime, path, source, &place, &file));
  if (!file.st_mode) {
    return TENON_OK;
  }
  return S_ISDIR(file.st_mode) ? visit_folder(place) : visit_file(place, &file);
}

enum { MOST_PATH_ENTRIES = 1024 };

static tenon_status visit_variable(tenon_runtime *runtime) {
  char *list = tn_arena_copy(&runtime->config.arena, tn_setting(runtime, "TENON_PLUGIN_PATH"));
  if (!list) {
    return tn_no_memory();
  }
  /* strtok_r passes over empty entries, which a shell would take for the working directory. */
  char *rest;
  int count = 0;
  for (char *path = strtok_r(list, ":", &rest); path; path = strtok_r(NULL, ":", &rest)) {
    if (++count > MOST_PATH_ENTRIES) {
      return tn_invalid("TENON_PLUGIN_PATH has more than %d entries, which is the limit",
                        MOST_PATH_ENTRIES);
    }
    TN_TRY(visit_place(runtime, path, "TENON_PLUGIN_PATH"));
  }
  return TENON_OK;
}

tenon_status tn_discover(tenon_runtime *runtime) {
  for (const tn_entry *entry = runtime->config.plugins; entry; entry = entry->next) {
    tn_plugin *plugin;
    TN_TRY(visit_plugin(runtime, entry->name, "host", &plugin));
    if (!tn_plugin_is_loaded(plugin) && plugin->finding.outcome != TENON_FOUND_REPEATED) {
      return tn_fail(TENON_UNAVAILABLE, "%s did not load: %s", plugin->finding.path,
                     plugin->finding.reason);
    }
  }
  TN_TRY(visit_variable(runtime));
  for (const tn_entry *entry = runtime->config.search_paths; entry; entry = entry->next) {
    TN_TRY(visit_place(runtime, entry->name, "host"));
  }
  char installed[sizeof install_folder + 16];
  snprintf(installed, sizeof installed, "%s/plugins", install_folder);
  return install_folder[0] ? visit_place(runtime, installed, "installed") : TENON_OK;
}
