// What every RPC handler needs.
#pragma once

#include <grpcpp/server_context.h>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "client/wire.h"

namespace coldshard {

// Runs `body`, and sends its status with the reason in a trailer.
inline grpc::Status Handle(grpc::ServerContext* context, absl::FunctionRef<absl::Status()> body) {
  // Clients drop a call whose trailers pass 8 KiB, and a message may triple when it is escaped.
  constexpr size_t kMostMessageBytes = 2000;
  const absl::Status status = body();
  if (status.ok()) {
    return grpc::Status::OK;
  }
  if (const std::string reason = ReasonName(status); !reason.empty()) {
    context->AddTrailingMetadata(kReasonTrailer, reason);
  }
  std::string message = MessageOf(status);
  if (message.size() > kMostMessageBytes) {
    size_t size = kMostMessageBytes;
    while (size > 0 && (message[size] & 0xc0) == 0x80) {  // Not within a character.
      --size;
    }
    message.replace(size, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(status.raw_code()), message};
}

inline absl::Status CallerHasGone() { return absl::CancelledError("the call was cancelled"); }

template <typename Writer, typename Message>
absl::Status Send(Writer* writer, const Message& message) {
  return writer->Write(message) ? absl::OkStatus() : CallerHasGone();
}

}  // namespace coldshard
