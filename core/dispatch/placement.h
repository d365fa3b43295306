/* Chooses a call's device and kernel, and decides on fallback. */
#ifndef TENON_CORE_DISPATCH_PLACEMENT_H
#define TENON_CORE_DISPATCH_PLACEMENT_H

#include "dispatch/call.h"

tenon_status tn_choose_device(tn_call *call);
tenon_status tn_choose_kernel(tn_call *call);

#endif
