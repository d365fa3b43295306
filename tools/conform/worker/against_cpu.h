#ifndef TENON_KIT_AGAINST_CPU_H
#define TENON_KIT_AGAINST_CPU_H

#include <tenon/tenon.h>

/* Gives cases with `against_cpu` their reference: arguments made from the op's schema in this
 * runtime, and the results of its `cpu` kernel. */
void kit_refer_to_cpu(tenon_runtime *runtime);

#endif
