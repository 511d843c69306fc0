#include "base/status.h"

#include <algorithm>
#include <array>

#include "absl/strings/cord.h"

namespace coldshard {
namespace {

using Code = absl::StatusCode;

constexpr const char* kReasonPayload = "coldshard.reason";

struct ReasonInfo {
  Reason reason;
  std::string_view name;
  Code code;
};

constexpr auto kReasons = std::to_array<ReasonInfo>({
    {Reason::kUnknown, "", Code::kUnknown},
    {Reason::kBadConfig, "BAD_CONFIG", Code::kInvalidArgument},
    {Reason::kBadRequest, "BAD_REQUEST", Code::kInvalidArgument},
    {Reason::kBadPageToken, "BAD_PAGE_TOKEN", Code::kInvalidArgument},
    {Reason::kLimitExceeded, "LIMIT_EXCEEDED", Code::kInvalidArgument},
    {Reason::kProjectNotFound, "PROJECT_NOT_FOUND", Code::kNotFound},
    {Reason::kSessionNotFound, "SESSION_NOT_FOUND", Code::kNotFound},
    {Reason::kMigrationNotFound, "MIGRATION_NOT_FOUND", Code::kNotFound},
    {Reason::kAlreadyExists, "ALREADY_EXISTS", Code::kAlreadyExists},
    {Reason::kConstraintFailed, "CONSTRAINT_FAILED", Code::kFailedPrecondition},
    {Reason::kConsumerNotFound, "CONSUMER_NOT_FOUND", Code::kNotFound},
    {Reason::kResyncRequired, "RESYNC_REQUIRED", Code::kFailedPrecondition},
    {Reason::kNotFinished, "NOT_FINISHED", Code::kFailedPrecondition},
    {Reason::kHoldsHighestId, "HOLDS_HIGHEST_ID", Code::kFailedPrecondition},
    {Reason::kSessionReferenced, "SESSION_REFERENCED", Code::kFailedPrecondition},
    {Reason::kSessionChanged, "SESSION_CHANGED", Code::kAborted},
    {Reason::kRowTooLarge, "ROW_TOO_LARGE", Code::kFailedPrecondition},
    {Reason::kRestoreConflict, "RESTORE_CONFLICT", Code::kFailedPrecondition},
    {Reason::kSchemaMismatch, "SCHEMA_MISMATCH", Code::kFailedPrecondition},
    {Reason::kSessionArchived, "SESSION_ARCHIVED", Code::kFailedPrecondition},
    {Reason::kUnsafeSchema, "UNSAFE_SCHEMA", Code::kFailedPrecondition},
    {Reason::kFrozen, "FROZEN", Code::kFailedPrecondition},
    {Reason::kStoreMismatch, "STORE_MISMATCH", Code::kFailedPrecondition},
    {Reason::kNewerFormat, "NEWER_FORMAT", Code::kFailedPrecondition},
    {Reason::kStillArchived, "STILL_ARCHIVED", Code::kFailedPrecondition},
    {Reason::kStaleEpoch, "STALE_EPOCH", Code::kAborted},
    {Reason::kLeaseHeld, "LEASE_HELD", Code::kAborted},
    {Reason::kPastPointOfNoReturn, "PAST_POINT_OF_NO_RETURN", Code::kFailedPrecondition},
    {Reason::kLocationChanged, "LOCATION_CHANGED", Code::kAborted},
    {Reason::kBusy, "BUSY", Code::kUnavailable},
    {Reason::kStoreMissing, "STORE_MISSING", Code::kUnavailable},
    {Reason::kIoError, "IO_ERROR", Code::kUnavailable},
    {Reason::kDiskFull, "DISK_FULL", Code::kResourceExhausted},
    {Reason::kDamaged, "DAMAGED", Code::kDataLoss},
    {Reason::kInternal, "INTERNAL", Code::kInternal},
});

}  // namespace

absl::Status Error(Reason reason, std::string_view message, std::string_view remedy) {
  const ReasonInfo& info = *std::ranges::find(kReasons, reason, &ReasonInfo::reason);
  std::string text(message);
  if (!remedy.empty()) {
    text.append("\nnext:  ").append(remedy);
  }
  return ErrorFromWire(static_cast<int>(info.code), info.name, text);
}

absl::Status ErrorFromWire(int code, std::string_view reason_name, std::string_view message) {
  absl::Status status(static_cast<Code>(code), std::string(message));
  if (!reason_name.empty()) {
    status.SetPayload(kReasonPayload, absl::Cord(std::string(reason_name)));
  }
  return status;
}

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  return ErrorFromWire(status.raw_code(), ReasonName(status),
                       std::string(context) + ": " + MessageOf(status));
}

Reason ReasonOf(const absl::Status& status) {
  const auto* info = std::ranges::find(kReasons, ReasonName(status), &ReasonInfo::name);
  return info == kReasons.end() ? Reason::kUnknown : info->reason;
}

std::string ReasonName(const absl::Status& status) {
  const auto payload = status.GetPayload(kReasonPayload);
  return payload ? std::string(*payload) : std::string();
}

}  // namespace coldshard
