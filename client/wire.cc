#include "client/wire.h"

#include <grpcpp/client_context.h>

#include "base/status.h"
#include "base/text.h"

namespace coldshard {

absl::Status CheckWhy(std::string_view reason) {
  if (reason.size() > 1000) {
    return Error(Reason::kLimitExceeded, "a reason takes at most 1000 bytes");
  }
  return IsValidUtf8(reason) ? absl::OkStatus() : Error(Reason::kBadRequest, "a reason is UTF-8");
}

absl::Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context) {
  if (status.ok()) {
    return absl::OkStatus();
  }
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find(kReasonTrailer);
  const std::string_view reason =
      found == trailers.end() ? std::string_view()
                              : std::string_view(found->second.data(), found->second.size());
  return ErrorFromWire(status.error_code(), reason, status.error_message());
}

absl::Status FromProto(const v1::Failure& failure) {
  return ErrorFromWire(failure.code(), failure.reason(), failure.message());
}

void ToProto(const absl::Status& status, v1::Failure& failure) {
  const std::string message = MessageOf(status);
  failure.set_code(status.raw_code());
  failure.set_reason(ReasonName(status));
  failure.set_message(IsValidUtf8(message) ? message : Printable(message));
}

void SetText(std::string_view text, v1::Value& value) {
  if (IsValidUtf8(text)) {
    value.set_text(text.data(), text.size());
  } else {
    value.set_raw_text(text.data(), text.size());
  }
}

}  // namespace coldshard
