/* The headers and macros that every file of the core uses. */
#ifndef TENON_CORE_BASE_MACROS_H
#define TENON_CORE_BASE_MACROS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/plugin.h>
#include <tenon/tenon.h>

#define TN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* The size of a struct that ends with `field`: its size in the release that added that field. */
#define TN_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define TN_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

#define TN_TRY(call)                                                                               \
  do {                                                                                             \
    const tenon_status tried = (call);                                                             \
    if (tried != TENON_OK) {                                                                       \
      return tried;                                                                                \
    }                                                                                              \
  } while (0)

#endif
