/* The table of services that plugins are given. */
#ifndef TENON_CORE_DISPATCH_SERVICES_H
#define TENON_CORE_DISPATCH_SERVICES_H

#include "base/macros.h"

extern const tenon_host tn_host;

#endif
