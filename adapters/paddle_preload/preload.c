#include "paddle_preload/preload.h"

#include <dlfcn.h>

#define STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define SELECT_KERNEL                                                                              \
  "_ZNK3phi13KernelFactory24SelectKernelOrThrowErrorE" STRING "RKNS_9KernelKeyEb"
#define HAS_KERNEL "_ZNK3phi13KernelFactory9HasKernelE" STRING "RKNS_9KernelKeyE"

/* A phi::KernelResult. */
typedef struct selection {
  const void *kernel;
  bool falls_back;
  bool is_strided;
} selection;

TENON_API selection select_kernel(const void *factory, const void *name, const void *key,
                                  bool strided) __asm__(SELECT_KERNEL);
TENON_API bool has_kernel(const void *factory, const void *name,
                          const void *key) __asm__(HAS_KERNEL);

tenon_paddle_link tenon_paddle;
static void *_Atomic paddles_select_kernel;
static void *_Atomic paddles_has_kernel;

/* Paddle's own function of that name. Its library is not in the global scope. */
static void *original(void *_Atomic *cache, const char *symbol) {
  if (!*cache) {
    *cache = dlsym(dlopen("libphi_core.so", RTLD_LAZY | RTLD_NOLOAD), symbol);
  }
  return *cache;
}

/* Eager mode asks this at each call. */
selection select_kernel(const void *factory, const void *name, const void *key, bool strided) {
  __typeof__(select_kernel) *paddles = original(&paddles_select_kernel, SELECT_KERNEL);
  const selection selected = paddles(factory, name, key, strided);
  if (selected.falls_back && tenon_paddle.lacks_kernel) {
    tenon_paddle.lacks_kernel(name, key);
  }
  return selected;
}

/* A static program asks this as it places each op. */
bool has_kernel(const void *factory, const void *name, const void *key) {
  __typeof__(has_kernel) *paddles = original(&paddles_has_kernel, HAS_KERNEL);
  const bool has = paddles(factory, name, key);
  if (!has && tenon_paddle.lacks_kernel) {
    tenon_paddle.lacks_kernel(name, key);
  }
  return has;
}

/* Paddle's functors for a dtype, whose mangled name is `code`. Each is left to Paddle unless the
 * adapter takes it. */
#define FUNCTOR(name, code) "_ZN3phi5funcs" name "INS_10CPUContextE" code
#define ROWS_AND "EclERKS2_RKNS_12SelectedRowsE"
#define MERGE_ADD(code)                                                                            \
  FUNCTOR("7scatter8MergeAdd", code) "EclERKS3_RKSt6vectorIPKNS_12SelectedRowsESaISA_EEPS8_b"
#define ADD_TO(code) FUNCTOR("23SelectedRowsAddToTensor", code) ROWS_AND "PNS_11DenseTensorE"
#define ADD(code) FUNCTOR("21SelectedRowsAddTensor", code) ROWS_AND "RKNS_11DenseTensorEPS9_"

#define OFFER(function, symbol, parameters, arguments, hook, offered)                              \
  TENON_API void function parameters __asm__(symbol);                                              \
  void function parameters {                                                                       \
    static void *_Atomic cache;                                                                    \
    if (!tenon_paddle.hook || !tenon_paddle.hook offered) {                                        \
      __typeof__(function) *paddles = original(&cache, symbol);                                    \
      paddles arguments;                                                                           \
    }                                                                                              \
  }
#define OFFER_SUMS(dtype, code)                                                                    \
  OFFER(merge_##dtype, MERGE_ADD(code), (void *self, void *on, void *parts, void *out, bool sort), \
        (self, on, parts, out, sort), merges_rows, (parts, out))                                   \
  OFFER(add_to_##dtype, ADD_TO(code), (void *self, void *on, void *rows, void *sum),               \
        (self, on, rows, sum), adds_rows, (rows, sum, sum))                                        \
  OFFER(add_##dtype, ADD(code), (void *self, void *on, void *rows, void *dense, void *out),        \
        (self, on, rows, dense, out), adds_rows, (rows, dense, out))

OFFER_SUMS(float32, "f")
OFFER_SUMS(float64, "d")

const char *tenon_paddle_prepare(tenon_runtime *runtime, const char *device) {
  tenon_paddle.runtime = runtime;
  return tenon_device_get(runtime, device, &tenon_paddle.device) ? tenon_last_error() : NULL;
}

const char *tenon_paddle_verify(void) {
  return tenon_paddle.refusal         ? tenon_paddle.refusal
         : !tenon_paddle.lacks_kernel ? "it did not load the adapter"
         : !paddles_select_kernel     ? "it would fall back to its CPU unseen"
                                      : NULL;
}
