#include "storage/codec/token.h"

#include <fmt/core.h>

#include "absl/strings/escaping.h"
#include "base/status.h"
#include "storage/codec/sha256.h"

namespace coldshard {
namespace {

constexpr size_t kCheckBytes = 8;

std::string Check(const Tuple& scope, std::string_view position) {
  std::string heading = "coldshard token 1\n";
  PutString(scope.bytes(), heading);
  return Sha256().Update(heading).Update(position).Finish().substr(0, kCheckBytes);
}

// Reads no further than it must: a forged position may have millions.
bool HasValues(const Tuple& position, size_t values) {
  ByteReader in(position.bytes());
  for (; values > 0; --values) {
    ReadValue(in);
  }
  return in.ok() && in.empty();
}

}  // namespace

std::string MakeToken(const Tuple& scope, const Tuple& position) {
  return absl::WebSafeBase64Escape(Check(scope, position.bytes()) + position.bytes());
}

absl::StatusOr<Tuple> OpenToken(const Tuple& scope, std::string_view token, size_t values) {
  if (token.empty()) {
    return Tuple();
  }
  std::string bytes;
  if (absl::WebSafeBase64Unescape({token.data(), token.size()}, &bytes) &&
      bytes.size() > kCheckBytes) {
    Tuple position(bytes.substr(kCheckBytes));
    if (bytes.starts_with(Check(scope, position.bytes())) && HasValues(position, values)) {
      return position;
    }
  }
  return Error(Reason::kBadPageToken, "the page token does not belong to this request",
               "send it back as it came, with the other fields unchanged");
}

absl::StatusOr<int64_t> PageSize(int64_t requested) {
  constexpr int64_t kUsual = 100;
  constexpr int64_t kLargest = 10'000;
  if (requested < 0 || requested > kLargest) {
    return Error(Reason::kLimitExceeded,
                 fmt::format("page_size is {}, not 0 to {}", requested, kLargest));
  }
  return requested == 0 ? kUsual : requested;
}

}  // namespace coldshard
