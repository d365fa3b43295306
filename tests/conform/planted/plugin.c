#include <fenv.h>
#include <signal.h>
#include <stdatomic.h>

#include "planted.h"

static const struct {
  const char *op, *dtypes;
  tenon_kernel_fn run;
} kernels[] = {{"flatten_grad", "uint8,float32,float64", planted_flatten_grad},
               {"stack", "int8", planted_stack},
               {"stack_grad", "float32", planted_stack_grad},
               {"cummax", "float32,float64", planted_cummax},
               {"cummax_grad", "float16,float32", planted_cummax_grad},
               {"pad3d", "float32", planted_pad3d},
               {"full", "complex64", planted_full},
               {"full_sr", "complex64", planted_full},
               {"embedding", "float32", planted_embedding},
               {"add", "int64,float32", planted_add},
               {"addcmul", "float64", planted_addcmul},
               {"addcdiv", "float64", planted_addcdiv},
               {"sgd_dense_param_sparse_grad", "float32", planted_sgd}};

static bool is_guest(void) { return planted("guest") || planted("wrong-guest"); }

__attribute__((constructor)) static void start_up(void) {
  if (planted("fast-math")) {
    fesetround(FE_UPWARD);
  }
  if (planted("shares-a-buffer")) {
    planted_driver.struct_size = offsetof(tenon_driver, create_stream);
  }
  /* Its check takes seconds. */
  if (!planted("sound") && strncmp(planted_variant, "time", 4) != 0) {
    planted_driver.time_events = NULL;
  }
  if (planted("half-the-event-slots")) {
    planted_driver.wait_event = NULL;
  }
  if (planted("pins-but-never-frees")) {
    planted_driver.deallocate_host = NULL;
  }
  if (planted("flush-without-streams")) {
    planted_driver.create_stream = NULL;
    planted_driver.destroy_stream = NULL;
    planted_driver.wait_stream = NULL;
  }
}

static tenon_status supports(tenon_context *ctx, const tenon_arg *in) {
  static _Atomic int calls;
  const int32_t rank = in[TENON_FLATTEN_GRAD_X].as.tensor->rank;
  return planted("declines-everything") || (planted("declines-by-whim") && ++calls % 2) ||
                 (planted("declines-some") && rank > 4)
             ? tenon_fail(ctx, TENON_UNSUPPORTED, "rank %d is not to its taste", rank)
             : TENON_OK;
}

static tenon_status supports_any(tenon_context *ctx, const tenon_arg *in) {
  (void)in;
  const bool has_shapes =
      planted("reads-shapes-of-any-host") || TENON_HAS(tenon_context, ctx, output_shapes);
  return has_shapes && ctx->output_shapes[0]->rank < 1
             ? tenon_fail(ctx, TENON_UNSUPPORTED, "the output has no axis")
             : TENON_OK;
}

static const tenon_view *view_of(const tenon_arg *arg) {
  return arg->kind == TENON_KIND_SELECTED_ROWS ? arg->as.rows->value : arg->as.tensor;
}

static tenon_status echo(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *from = view_of(in), *to = view_of(out);
  const bool errs = planted("own-op-is-wrong") && !ctx->user_data && from->count > 6;
  if (out->kind == TENON_KIND_NONE &&
      ctx->host->allocate_output(ctx, 0, from->rank, from->shape, &to)) {
    return TENON_OUT_OF_MEMORY;
  }
  if (!ctx->user_data) {
    planted_drain(ctx);
  }
  memcpy(planted_data(to), planted_data(from), tenon_view_bytes(from));
  *planted_data(to) ^= (char)errs;
  return TENON_OK;
}

static tenon_status same_shape(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  const tenon_view *x = view_of(in);
  out[0]->rank = ctx->user_data ? TENON_RANK_UNKNOWN : x->rank;
  memcpy(out[0]->shape, x->shape, (size_t)x->rank * sizeof(int64_t));
  if (in->kind == TENON_KIND_SELECTED_ROWS) {
    out[0]->height = in->as.rows->height;
    out[0]->rows = in->as.rows->rows;
  }
  return TENON_OK;
}

static void add_own_op(tenon_context *ctx, const char *name, int32_t kind, bool sizes_late) {
  static char mark;
  const tenon_param x = {sizeof x, kind, "x", NULL, TENON_PARAM_KEY},
                    out = {sizeof out, kind, "out"};
  const tenon_param *const arguments[] = {&x}, *const outputs[] = {&out};
  const tenon_schema schema = {sizeof schema, 0, name, NULL, NULL, arguments, outputs, 1, 1};
  ctx->host->define_op(ctx, &(tenon_op_definition){sizeof(tenon_op_definition), 0, &schema,
                                                   same_shape, sizes_late ? &mark : NULL});
  tenon_add_kernel(ctx, name, "float32", echo);
  if (strstr(planted_variant, "own-op-")) {
    ctx->host->add_kernel(ctx, &(tenon_kernel){sizeof(tenon_kernel), 0, name, "float32", echo,
                                               .backend = "cpu", .user_data = &mark});
  }
}

static tenon_status load(tenon_context *ctx) {
  if (planted("crashes-in-load")) {
    raise(SIGSEGV);
  }
  if (strstr(planted_variant, "own-op")) {
    add_own_op(ctx, "echo", TENON_KIND_TENSOR, false);
  }
  if (strstr(planted_variant, "own-op-")) {
    add_own_op(ctx, "echo_rows", TENON_KIND_SELECTED_ROWS, false);
    add_own_op(ctx, "echo_late", TENON_KIND_TENSOR, true);
  }
  if (is_guest()) {
    return ctx->host->add_kernel(ctx, &(tenon_kernel){sizeof(tenon_kernel), 0, "flatten", "int32",
                                                      planted_flatten, .backend = "custom_device"});
  }
  if (strstr(planted_variant, "primitive")) {
    ctx->host->add_kernel(ctx, &(tenon_kernel){sizeof(tenon_kernel), 0, "cast", "float32",
                                               planted_cast, .layout = TENON_LAYOUT_VIEWS});
  }
  if (planted("float8")) {
    tenon_add_kernel(ctx, "flatten", "float8_e5m2", planted_flatten);
    tenon_add_kernel(ctx, "cummax", "float8_e5m2", planted_cummax);
  }
  if (planted("misspelt-op")) {
    tenon_add_kernel(ctx, "flaten", "int32", planted_flatten);
  }
  const bool has_one = strcmp(planted_dtype, "-") != 0;
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
    tenon_kernel kernel = {sizeof kernel, 0, kernels[i].op,
                           has_one ? planted_dtype : kernels[i].dtypes, kernels[i].run};
    kernel.supports = i == 0 ? supports
                      : kernel.run == planted_embedding && !planted("error-swallowed")
                          ? supports_any
                          : NULL;
    kernel.layout = strstr(planted_variant, "stride") != NULL;
    if (kernel.run == planted_add && !planted("strided-add") && !planted("dense-add")) {
      kernel.layout = TENON_LAYOUT_VIEWS;
    }
    /* A fault in the driver comes with one kernel, which takes indices. */
    if (planted("sound") || strcmp(kernel.op, has_one ? planted_op : "embedding") == 0) {
      ctx->host->add_kernel(ctx, &kernel);
    }
  }
  return TENON_OK;
}

const tenon_plugin *tenon_plugin_entry(void) {
  static tenon_plugin plugin = {sizeof plugin, TENON_ABI_MAJOR, TENON_ABI_MINOR, .load = load};
  plugin.abi_major = planted("wrong-abi") ? 2 : TENON_ABI_MAJOR;
  plugin.name = planted("impostor") ? "custom_device" : "planted";
  plugin.vendor =
      planted("hostile-text") ? "<script>document.title='x'</script>\033]0;x\a" : "Tenon";
  plugin.version = planted_variant;
  plugin.driver = is_guest() ? NULL : &planted_driver;
  return &plugin;
}
