/* One instruction set's kernels. The build defines EACH_TABLE from the files that use KERNELS. */
#include "move.h"

#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)
#define DECLARE(file) extern const tenon_kernel PER_PATH(cpu_##file##_kernels)[];
#define LIST(file) PER_PATH(cpu_##file##_kernels),

EACH_TABLE(DECLARE)
static const tenon_kernel *const tables[] = {EACH_TABLE(LIST) NULL};

const cpu_path PER_PATH(cpu_path) = {QUOTE(CPU_PATH), tables, copy_on_threads};
