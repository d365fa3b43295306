/* What the provider's library exports. ONNX Runtime calls the first two. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_PROVIDER_H
#define TENON_ADAPTERS_ONNXRUNTIME_PROVIDER_H

#include "base.h"

TENON_API OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base,
                                       const OrtLogger *logger, OrtEpFactory **out_factories,
                                       size_t room, size_t *out_count);
TENON_API OrtStatus *ReleaseEpFactory(OrtEpFactory *self);

/* Makes later sessions use the host's runtime. With NULL the provider makes one of its own. */
TENON_API void tenon_onnxruntime_share(tenon_runtime *runtime);
/* Reports the fallbacks of the session that this thread has just made, as each run does. Gives
 * NULL, or why its runs would be refused; that is valid until the thread next calls Tenon. */
TENON_API const char *tenon_onnxruntime_check(void);

#endif
