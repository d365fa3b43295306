/* A plugin with no devices that adds the op `doubled` to the opencl backend. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <tenon/ext_opencl.h>
#include <tenon/plugin.h>

static const char *source =
    "kernel void doubled(global float *out, ulong to, global const float *x, ulong from) {"
    "  out[to + get_global_id(0)] = 2 * x[from + get_global_id(0)];"
    "}";

static cl_int set_memory(cl_kernel kernel, cl_uint place, tenon_memory memory) {
  const cl_ulong first = memory.offset / sizeof(float);
  const cl_int code = clSetKernelArg(kernel, place, sizeof(cl_mem), &memory.handle);
  return code ? code : clSetKernelArg(kernel, place + 1, sizeof first, &first);
}

static tenon_status run(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_opencl_extension *native = ctx->host->get_extension(ctx, TENON_OPENCL_EXTENSION);
  if (!native) {
    return tenon_fail(ctx, TENON_UNSUPPORTED, "the backend has no OpenCL handles");
  }
  cl_device_id device = native->device;
  cl_int code = CL_SUCCESS;
  cl_program program = clCreateProgramWithSource(native->context, 1, &source, NULL, &code);
  code = code ? code : clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = code ? NULL : clCreateKernel(program, "doubled", &code);
  code = code ? code : set_memory(kernel, 0, out->as.tensor->memory);
  code = code ? code : set_memory(kernel, 2, in->as.tensor->memory);
  const size_t count = in->as.tensor->count;
  code = code ? code
              : clEnqueueNDRangeKernel(native->stream_queue(ctx->stream), kernel, 1, NULL, &count,
                                       NULL, 0, NULL, NULL);
  if (kernel) {
    clReleaseKernel(kernel);
  }
  if (program) {
    clReleaseProgram(program);
  }
  return code ? tenon_fail(ctx, TENON_DEVICE_ERROR, "OpenCL error %d", code) : TENON_OK;
}

static tenon_status infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)ctx;
  out[0]->rank = 1;
  out[0]->shape[0] = in->as.tensor->count;
  return TENON_OK;
}

static tenon_status load(tenon_context *ctx) {
  const tenon_param x = {sizeof x, TENON_KIND_TENSOR, "x", .flags = TENON_PARAM_KEY};
  const tenon_param out = {sizeof out, TENON_KIND_TENSOR, "out"};
  const tenon_schema schema = {sizeof schema,
                               .name = "doubled",
                               .arguments = (const tenon_param *[]){&x},
                               .outputs = (const tenon_param *[]){&out},
                               1,
                               1};
  const tenon_op_definition definition = {sizeof definition, .schema = &schema, infer};
  const tenon_kernel kernel = {sizeof kernel, .op = "doubled", "float32", run, .backend = "opencl"};
  const tenon_status status = ctx->host->define_op(ctx, &definition);
  return status ? status : ctx->host->add_kernel(ctx, &kernel);
}

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      sizeof plugin, TENON_ABI_MAJOR, TENON_ABI_MINOR, "doubler", "Tenon tests", "1", .load = load};
  return &plugin;
}
