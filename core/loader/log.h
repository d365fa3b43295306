/* Warnings and debug lines, for the host's callback or standard error. */
#ifndef TENON_CORE_LOADER_LOG_H
#define TENON_CORE_LOADER_LOG_H

#include "loader/runtime.h"

void tn_log(const tenon_runtime *runtime, int32_t level, const char *text);

#endif
