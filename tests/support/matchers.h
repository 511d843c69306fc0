#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/status.h"

namespace coldshard {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER_P(FailsWith, reason, "") {
  *result_listener << StatusOf(arg);
  return Is(StatusOf(arg), reason);
}

}  // namespace coldshard

#define EXPECT_OK(...) EXPECT_EQ(::coldshard::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ(::coldshard::StatusOf(__VA_ARGS__), absl::OkStatus())
