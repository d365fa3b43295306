/* The plugin as the core sees it, with fallback, deny lists and the memory cache turned off. */
#ifndef TENON_KIT_RUNTIME_H
#define TENON_KIT_RUNTIME_H

#include <tenon/tenon.h>

#include "job.h"

/* Kept from job to job. A CPU must give the same bits however it is tuned, so there is a second
 * runtime, with another thread count and with a cache size that sends small tensors down the paths
 * meant for large ones. NULL after a failure, which the verdict has. */
tenon_runtime *kit_runtime(const kit_target *target, bool other_tuning, kit_verdict *verdict);
/* Whether the calls that follow may be derived, as TENON_DERIVE has it. If not, a derivation cannot
 * pass a case for a kernel that declined it. */
void kit_allow_derivation(bool allowed);
const char *kit_other_thread_count(void);
#define KIT_OTHER_CACHE_BYTES "2048"
void kit_release_runtimes(void);
/* Sets those in use aside, and takes up those that were, which at first are none. */
void kit_swap_runtimes(void);

/* Opens the device `step` places on from the target's. */
tenon_device *kit_device(tenon_runtime *runtime, const kit_target *target, const char *backend,
                         int64_t step, kit_verdict *verdict);

void kit_take_survey(const kit_target *target, bool open_devices, kit_survey *survey,
                     kit_verdict *verdict);

#endif
