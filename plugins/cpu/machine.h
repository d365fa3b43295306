/* What the operating system says of this machine. */
#ifndef TENON_CPU_MACHINE_H
#define TENON_CPU_MACHINE_H

#include <stddef.h>
#include <stdint.h>

/* The CPUs that this process may keep busy: its affinity, cut to its cgroup's quota. */
int cpu_machine_threads(void);
/* The variable that tells OpenMP to bind threads to CPUs, or NULL. */
const char *cpu_machine_binding_variable(void);
/* If an OpenMP runtime is loaded, the CPUs that this process was started with; else 0. */
int cpu_machine_threads_before_openmp(void);
/* The size of the last cache level, or 0 if unknown. */
uint64_t cpu_machine_cache_bytes(void);
uint64_t cpu_machine_memory_bytes(void);
void cpu_machine_name(char *name, size_t capacity);

#endif
