// Makes a Tenon backend one of Paddle's custom devices. This is the only translation unit, because
// Paddle's headers take most of the time to compile.

#include <paddle/common/flags.h>

#include "convolution.h"
#include "creation.h"
#include "elementwise.h"
#include "layers.h"
#include "movement.h"
#include "optimizers.h"
#include "reductions.h"
#include "sparse.h"

COMMON_DECLARE_bool(free_idle_chunk);

extern "C" TENON_API void InitPlugin(CustomRuntimeParams *params) {
  using namespace adapter;
  static std::string refusal;
  try {
    if (params->size != sizeof *params || params->interface->size != sizeof *params->interface) {
      throw std::runtime_error("its device interface is not the one in its headers");
    }
    for (const auto rows : {creation_rows, movement_rows, elementwise_rows, reduction_rows,
                            layer_rows, convolution_rows, sparse_rows, optimizer_rows}) {
      for (const Row &row : rows()) {
        register_row(row);
      }
    }
  } catch (const std::exception &error) {
    refusal = error.what();
    tenon_paddle.refusal = refusal.c_str();
    return;
  }
  // Tenon pools memory, and tracks order and failure by allocation. So Paddle must not keep one
  // and carve other tensors from it.
  FLAGS_free_idle_chunk = true;
  tenon_paddle.lacks_kernel = report_missing;
  tenon_paddle.merges_rows = merge_gradients;
  tenon_paddle.adds_rows = add_gradients;
  params->version = {PADDLE_CUSTOM_RUNTIME_MAJOR_VERSION, PADDLE_CUSTOM_RUNTIME_MINOR_VERSION,
                     PADDLE_CUSTOM_RUNTIME_PATCH_VERSION};
  params->device_type = const_cast<char *>(device_type);
  params->sub_device_type = const_cast<char *>(backend_name());
  fill_slots(*params->interface);
}
