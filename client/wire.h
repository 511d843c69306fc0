// How statuses and values cross the wire, for clients and for the service alike.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "coldshard/v1/common.pb.h"

namespace grpc {
class ClientContext;
class Status;
}  // namespace grpc

namespace coldshard {

// The trailing metadata that holds a failed call's machine-readable reason.
inline constexpr const char* kReasonTrailer = "coldshard-reason";

// The metadata in which a caller says why it takes an admin's action: ASCII, or any UTF-8.
inline constexpr const char* kWhyMetadata = "coldshard-why";
inline constexpr const char* kWhyBinaryMetadata = "coldshard-why-bin";

// LIMIT_EXCEEDED above 1000 bytes; BAD_REQUEST unless it is UTF-8.
absl::Status CheckWhy(std::string_view reason);

// The largest message of any API: a chunk or a page that holds one row of the largest size.
inline constexpr int kMaxMessageBytes = 320 << 20;

inline bool IsUnixAddress(std::string_view address) { return address.starts_with("unix:"); }

// The outcome of a finished call, with its reason (base/status.h).
absl::Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context);

absl::Status FromProto(const v1::Failure& failure);
void ToProto(const absl::Status& status, v1::Failure& failure);

// Sets `text`, or `raw_text` if it is not valid UTF-8.
void SetText(std::string_view text, v1::Value& value);

}  // namespace coldshard
