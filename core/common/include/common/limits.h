/* What the system lets this process use. */
#ifndef TENON_COMMON_LIMITS_H
#define TENON_COMMON_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

/* The tightest limit of a process's control groups and their ancestors, in either version of
 * cgroups, or 0 for none. The arguments are the list of its groups and the root of the hierarchy.
 */
int64_t tn_limits_cpus(const char *membership, const char *root);
int64_t tn_limits_memory(const char *membership, const char *root);
#define TN_LIMITS_OF_THIS_PROCESS "/proc/self/cgroup", "/sys/fs/cgroup"

/* False if there is no limit. */
bool tn_limits_address_space_left(uint64_t *out_bytes);

/* Reads up to two numbers from the start of a file. One that is missing, or is "max", gives 0. */
int64_t tn_limits_read_numbers(const char *folder, const char *name, int64_t *out_second);

#endif
