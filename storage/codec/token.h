// Opaque page tokens.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/codec/tuple.h"

namespace coldshard {

// `scope` describes the request. A token opens only under the scope that it was made with. That
// catches mistakes; it is no secret, and a token grants nothing.
std::string MakeToken(const Tuple& scope, const Tuple& position);

// An empty token gives an empty position. BAD_PAGE_TOKEN unless it has `values` values.
absl::StatusOr<Tuple> OpenToken(const Tuple& scope, std::string_view token, size_t values);

// A page size from a request: 100 if it is 0. LIMIT_EXCEEDED outside 0 to 10,000.
absl::StatusOr<int64_t> PageSize(int64_t requested);

}  // namespace coldshard
