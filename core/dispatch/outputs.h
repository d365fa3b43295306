/* Infers the outputs, matches them with what the caller supplied, and hands them back. */
#ifndef TENON_CORE_DISPATCH_OUTPUTS_H
#define TENON_CORE_DISPATCH_OUTPUTS_H

#include "dispatch/call.h"

tenon_status tn_bind_outputs(tn_call *call);
/* Moves the results to where the caller wants them, and gives up the new ones. */
tenon_status tn_deliver_outputs(tn_call *call);

#endif
