#include "command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "support/text.h"

__attribute__((format(printf, 2, 0))) static void start_line(const char *prefix, const char *format,
                                                             va_list values) {
  problem message;
  vsnprintf(message.text, sizeof message.text, format, values);
  fflush(stdout);
  fputs(prefix, stderr);
  text_terminal_hanging(stderr, "  ", message.text);
}

int fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  start_line("tenon: ", format, values);
  va_end(values);
  fputc('\n', stderr);
  return EXIT_FAILURE;
}

int fail_usage(const char *topic, const char *format, ...) {
  va_list values;
  va_start(values, format);
  start_line("tenon: ", format, values);
  va_end(values);
  fprintf(stderr, " (see 'tenon %s%s--help')\n", topic, *topic ? " " : "");
  return EXIT_USAGE;
}

void warn_user(const char *format, ...) {
  va_list values;
  va_start(values, format);
  start_line("tenon: warning: ", format, values);
  va_end(values);
  fputc('\n', stderr);
}

static void print_log(void *user_data, int32_t level, const char *text) {
  (void)user_data;
  flockfile(stderr);
  fputs(level == TENON_LOG_WARNING ? "tenon: warning: " : "tenon: debug: ", stderr);
  text_terminal_hanging(stderr, "  ", text);
  fputc('\n', stderr);
  funlockfile(stderr);
}

/* What a plugin prints as it loads goes to standard error, where it cannot spoil JSON. */
tenon_runtime *start_runtime(void) {
  tenon_config *config = NULL;
  if (tenon_config_create(&config) != TENON_OK) {
    return NULL;
  }
  tenon_config_set_log(config, print_log, NULL);
  fflush(stdout);
  int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  if (output >= 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  tenon_runtime *runtime = NULL;
  tenon_runtime_create(config, &runtime);
  tenon_config_destroy(config);
  if (output >= 0) {
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
  }
  return runtime;
}

const char *backend_setting(void) {
  const char *text = getenv("TENON_BACKEND");
  return text && *text ? text : NULL;
}

const tenon_finding *find_backend(const tenon_runtime *runtime, const char *device_name) {
  size_t length = strcspn(device_name, ":");
  const tenon_finding *backend;
  for (size_t i = 0; (backend = tenon_backend_at(runtime, i)); i++) {
    if (strlen(backend->name) == length && strncasecmp(backend->name, device_name, length) == 0) {
      return backend;
    }
  }
  return NULL;
}

const char *class_name(int32_t device_class) {
  switch (device_class) {
  case TENON_CLASS_CPU: return "CPU";
  case TENON_CLASS_GPU: return "GPU";
  case TENON_CLASS_XPU: return "XPU";
  default: return "CUSTOM";
  }
}

void print_padded(const char *text, int width) {
  int used = text_terminal(stdout, text);
  printf("%*s", used < width ? width - used : 0, "");
}
