// Tenon's failures as Paddle's exceptions. An exception of any other class would abort Python.
#pragma once

#include <paddle/common/enforce.h>
#include <tenon/tenon.h>

#include "common/blocks.h"

namespace adapter {

[[noreturn]] inline void fail(tenon_status status, const std::string &message) {
  const common::ErrorCode code = status == TENON_INVALID_ARGUMENT ? common::INVALID_ARGUMENT
                                 : status == TENON_NOT_FOUND      ? common::NOT_FOUND
                                 : status == TENON_UNSUPPORTED    ? common::UNIMPLEMENTED
                                 : status == TENON_OUT_OF_MEMORY  ? common::RESOURCE_EXHAUSTED
                                 : status == TENON_DEVICE_ERROR   ? common::EXTERNAL
                                                                  : common::UNAVAILABLE;
  PADDLE_THROW(code, "tenon: " + message);
}

inline void check(tenon_status status) {
  if (status != TENON_OK) {
    fail(status, tenon_last_error());
  }
}

inline void check_block(tenon_status status) {
  if (status != TENON_OK) {
    fail(status, tenon_block_error());
  }
}

} // namespace adapter
