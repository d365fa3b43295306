#include "registry.h"

#include "ops/ops.h"

/* The build defines EACH_TABLE from the files that use KERNELS. */
#define DECLARE(file) extern const tenon_kernel opencl_##file##_kernels[];
#define LIST(file) opencl_##file##_kernels,
EACH_TABLE(DECLARE)
static const tenon_kernel *const tables[] = {EACH_TABLE(LIST) NULL};

static const char no_doubles[] = "the device has no fp64 arithmetic";
static const char no_singles[] =
    "the device's float32 arithmetic flushes denormals or is not IEEE 754";

static tenon_status for_each_row(tenon_context *ctx,
                                 tenon_status (*visit)(tenon_context *, tenon_kernel)) {
  for (const tenon_kernel *const *table = tables; *table; table++) {
    for (const tenon_kernel *row = *table; row->op; row++) {
      if (ctx->host->abi_minor >= 1 ||
          (row->layout != TENON_LAYOUT_VIEWS && !(row->flags & SINCE_1_1))) {
        TRY(visit(ctx, *row));
      }
    }
  }
  return TENON_OK;
}

static tenon_status add(tenon_context *ctx, tenon_kernel row) {
  row.struct_size = sizeof row;
  row.flags &= ~(uint32_t)(COMPUTES | SINCE_1_1);
  return ctx->host->add_kernel(ctx, &row);
}

static tenon_status withdraw(tenon_context *ctx, tenon_kernel row) {
  const opencl_traits *traits = opencl_traits_of(ctx);
  if (row.flags & COMPUTES && !traits->fp64) {
    TRY(ctx->host->withdraw(ctx, row.op, "float64,complex128", no_doubles));
  }
  if (row.flags & COMPUTES && !traits->denormals) {
    TRY(ctx->host->withdraw(ctx, row.op, "float16,bfloat16,float32,complex64", no_singles));
  }
  return TENON_OK;
}

tenon_status opencl_add_kernels(tenon_context *ctx) { return for_each_row(ctx, add); }

tenon_status opencl_withdraw_kernels(tenon_context *ctx) { return for_each_row(ctx, withdraw); }

tenon_status opencl_expect_arithmetic(tenon_context *ctx, tenon_dtype dtype) {
  const opencl_traits *traits = opencl_traits_of(ctx);
  const opencl_unit unit = opencl_unit_computing(dtype);
  if (unit == UNIT_FLOAT64 && !traits->fp64) {
    return tenon_fail(ctx, TENON_UNSUPPORTED, "%s", no_doubles);
  }
  if (unit == UNIT_FLOAT32 && !traits->denormals) {
    return tenon_fail(ctx, TENON_UNSUPPORTED, "%s", no_singles);
  }
  return TENON_OK;
}
