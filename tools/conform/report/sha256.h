#ifndef TENON_KIT_SHA256_H
#define TENON_KIT_SHA256_H

#include <stdbool.h>

/* The file's SHA-256 in hexadecimal. It is written out here so that the command, which ships in
 * wheels too, needs no library beyond the core. Fails with errno set. */
bool kit_hash_file(const char *path, char hex[65]);

#endif
