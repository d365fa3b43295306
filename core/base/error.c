#include "base/error.h"

#include <pthread.h>

static const char no_room[] = "out of host memory";
static pthread_key_t message_key;
static bool have_key;

static void free_message(void *message) {
  if (message != no_room) {
    free(message);
  }
}

__attribute__((constructor)) static void create_key(void) {
  have_key = pthread_key_create(&message_key, free_message) == 0;
}

void tn_set_error(const char *format, ...) {
  char text[TN_MESSAGE_BYTES];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  if (!have_key) {
    return;
  }
  char *message = pthread_getspecific(message_key);
  if (!message || message == no_room) {
    message = malloc(TN_MESSAGE_BYTES);
    if (pthread_setspecific(message_key, message ? message : no_room) != 0 || !message) {
      free(message);
      return;
    }
  }
  memcpy(message, text, strlen(text) + 1);
}

const char *tenon_last_error(void) {
  if (!have_key) {
    return "no message was kept: the process has no thread key left";
  }
  const char *message = pthread_getspecific(message_key);
  return message ? message : "";
}

const char *tenon_version(void) { return TENON_VERSION; }
