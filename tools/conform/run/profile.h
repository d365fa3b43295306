/* --require: the kernels that a plugin must have. */
#ifndef TENON_KIT_PROFILE_H
#define TENON_KIT_PROFILE_H

#include "../worker/job.h"

typedef struct kit_profile {
  kit_kernel *kernels; /* only their ops and dtypes are set; for free() */
  int count;
} kit_profile;

/* `name` is cpu, gpu, xpu, custom, primitives or a file. A file's lines are an op and its dtypes,
 * or have the four columns of profiles.tsv; where those name several backends, the plugin's name
 * picks among them. With `plugin` NULL the file is only checked. */
bool kit_profile_read(kit_profile *profile, const char *name, const kit_survey *plugin,
                      problem *why);

#endif
