/* The plugin's dynamic symbols, read from its file. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

typedef ElfW(Shdr) section;
typedef ElfW(Sym) symbol;

typedef struct image {
  const char *bytes;
  size_t size;
  const section *sections;
  size_t section_count;
} image;

/* NULL unless the file holds that stretch, aligned. */
static const void *part_of(const image *file, size_t offset, size_t bytes, size_t alignment) {
  return offset <= file->size && bytes <= file->size - offset && offset % alignment == 0
             ? file->bytes + offset
             : NULL;
}

static const void *contents(const image *file, uint32_t type, size_t entry_size,
                            const section **out_section, size_t *out_count) {
  for (size_t i = 0; i < file->section_count; i++) {
    const section *found = &file->sections[i];
    const void *data =
        part_of(file, found->sh_offset, found->sh_size, entry_size > 2 ? sizeof(size_t) : 2);
    if (found->sh_type == type && data) {
      *out_section = found;
      *out_count = found->sh_size / entry_size;
      return data;
    }
  }
  *out_count = 0;
  return NULL;
}

static const char *string_at(const image *file, const section *user, size_t offset) {
  const section *table =
      user->sh_link < file->section_count ? &file->sections[user->sh_link] : NULL;
  const char *text = table ? part_of(file, table->sh_offset, table->sh_size, 1) : NULL;
  return text && offset < table->sh_size && memchr(text + offset, 0, table->sh_size - offset)
             ? text + offset
             : "";
}

/* What linkers, sanitizers and coverage tools add. */
static bool is_from_toolchain(const char *name) {
  static const char *const patterns[] = {
      "_init",       "_fini",     "_end",     "_edata",        "__bss_*",  "_bss_end__", "__end__",
      "__*san[_.]*", "__start_*", "__stop_*", "__sanitizer_*", "__gcov_*", "__llvm_*"};
  for (int64_t i = 0; i < KIT_LENGTH(patterns); i++) {
    if (fnmatch(patterns[i], name, 0) == 0) {
      return true;
    }
  }
  return false;
}

static void check_libraries(const image *file, kit_verdict *verdict) {
  const section *dynamic = NULL;
  size_t count;
  const ElfW(Dyn) *entries = contents(file, SHT_DYNAMIC, sizeof *entries, &dynamic, &count);
  for (size_t i = 0; i < count; i++) {
    const char *name =
        entries[i].d_tag == DT_NEEDED ? string_at(file, dynamic, entries[i].d_un.d_val) : "";
    if (strstr(name, "libtenon.so")) {
      kit_record_failure(verdict, "symbols", "it links %s; host services come through ctx->host",
                         name);
    }
  }
}

static void check_import(const kit_subject *subject, const char *name, bool is_weak,
                         bool is_versioned) {
  /* A versioned symbol was found in some library when the plugin was linked. */
  const kit_library *library = is_weak || is_versioned ? NULL : kit_open_library(subject);
  const bool is_linked = library && dlsym(library->handle, name);
  if ((library && !is_linked) || (!is_linked && strncmp(name, "tenon_", 6) == 0)) {
    kit_record_failure(subject->verdict, "symbols",
                       "it imports %s from the host, as none of its own libraries has it; link "
                       "with -Wl,--no-undefined",
                       name);
  }
}

static void check_table(const image *file, const kit_subject *subject) {
  const section *table = NULL, *unused = NULL;
  size_t count, version_count;
  const symbol *symbols = contents(file, SHT_DYNSYM, sizeof *symbols, &table, &count);
  const uint16_t *versions = contents(file, SHT_GNU_versym, 2, &unused, &version_count);
  if (!symbols) {
    kit_record_outcome(subject->verdict, KIT_SKIPPED, "the file has no table of dynamic symbols");
    return;
  }
  for (size_t i = 1; i < count; i++) {
    const char *name = string_at(file, table, symbols[i].st_name);
    const int binding = ELF64_ST_BIND(symbols[i].st_info);
    /* An absolute symbol of no size names a version. */
    if (binding == STB_LOCAL || is_from_toolchain(name) ||
        (symbols[i].st_shndx == SHN_ABS && symbols[i].st_size == 0) ||
        strcmp(name, TENON_PLUGIN_ENTRY_NAME) == 0) {
      continue;
    }
    if (symbols[i].st_shndx == SHN_UNDEF) {
      check_import(subject, name, binding == STB_WEAK, i < version_count && versions[i] > 1);
    } else if (binding != STB_GLOBAL && strncmp(name, "_Z", 2) == 0) {
      kit_warn(subject->verdict,
               "it exports C++ templates, such as %s; a linker version script hides them", name);
    } else {
      kit_record_failure(subject->verdict, "symbols",
                         "it exports %s; export only " TENON_PLUGIN_ENTRY_NAME
                         ", by building with -fvisibility=hidden",
                         name);
    }
  }
}

void kit_check_symbols(const kit_subject *subject) {
  struct stat status = {0};
  const int descriptor = open(subject->path, O_RDONLY | O_CLOEXEC);
  void *bytes = descriptor < 0 || fstat(descriptor, &status) != 0
                    ? MAP_FAILED
                    : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  if (descriptor >= 0) {
    close(descriptor);
  }
  if (bytes == MAP_FAILED) {
    kit_record_failure(subject->verdict, "load", "cannot read %s: %s", subject->path,
                       descriptor >= 0 && !status.st_size ? "it is empty" : strerror(error));
    return;
  }
  image file = {bytes, (size_t)status.st_size};
  const ElfW(Ehdr) *header = part_of(&file, 0, sizeof *header, 1);
  if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) {
    kit_record_failure(subject->verdict, "load", "%s is not a shared library", subject->path);
  } else {
    file.sections =
        part_of(&file, header->e_shoff, header->e_shnum * sizeof(section), sizeof(size_t));
    file.section_count = file.sections ? header->e_shnum : 0;
    check_libraries(&file, subject->verdict);
    check_table(&file, subject);
  }
  munmap(bytes, file.size);
}
