// Errors: an absl::Status with a machine-readable reason and, where there is one, a remedy.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace coldshard {

// Each reason has one canonical code. Names are part of the API (docs/api.md).
enum class Reason {
  kUnknown,  // Made by a library or the transport.

  // The caller's input.
  kBadConfig,
  kBadRequest,
  kBadPageToken,
  kLimitExceeded,
  kProjectNotFound,
  kSessionNotFound,
  kMigrationNotFound,
  kAlreadyExists,
  kConstraintFailed,
  kConsumerNotFound,
  kResyncRequired,

  // One session may not move now. Nothing is wrong with coldshard.
  kNotFinished,
  kHoldsHighestId,
  kSessionReferenced,
  kSessionChanged,
  kRowTooLarge,
  kRestoreConflict,
  kSchemaMismatch,
  kSessionArchived,

  // The project may not be worked on until an operator acts.
  kUnsafeSchema,
  kFrozen,
  kStoreMismatch,
  kNewerFormat,
  kStillArchived,

  // The protocol.
  kStaleEpoch,
  kLeaseHeld,
  kPastPointOfNoReturn,
  kLocationChanged,

  // Faults.
  kBusy,
  kStoreMissing,
  kIoError,
  kDiskFull,
  kDamaged,
  kInternal,
};

// `remedy` is what to do next, often a command. It becomes the message's last line.
absl::Status Error(Reason reason, std::string_view message, std::string_view remedy = {});

// Rebuilds a status that crossed the wire. A reason that this build does not know is kept by name.
absl::Status ErrorFromWire(int code, std::string_view reason_name, std::string_view message);

// The same failure, with "`context`: " before its message.
absl::Status Annotate(const absl::Status& status, std::string_view context);

Reason ReasonOf(const absl::Status& status);
inline bool Is(const absl::Status& status, Reason reason) {
  return !status.ok() && ReasonOf(status) == reason;
}

// Such as "STALE_EPOCH". Empty for OK, and for a status that has no reason.
std::string ReasonName(const absl::Status& status);

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

}  // namespace coldshard

#define COLDSHARD_JOIN_INNER(a, b) a##b
#define COLDSHARD_JOIN(a, b) COLDSHARD_JOIN_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#define COLDSHARD_RETURN_IF_ERROR(status, ...)             \
  if (absl::Status status = (__VA_ARGS__); !status.ok()) { \
    return status;                                         \
  }                                                        \
  static_assert(true)
#define COLDSHARD_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                          \
  if (!result.ok()) {                                   \
    return absl::Status(std::move(result).status());    \
  }                                                     \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define RETURN_IF_ERROR(...) \
  COLDSHARD_RETURN_IF_ERROR(COLDSHARD_JOIN(status_, __COUNTER__), __VA_ARGS__)
#define ASSIGN_OR_RETURN(target, ...) \
  COLDSHARD_ASSIGN_OR_RETURN(COLDSHARD_JOIN(result_, __COUNTER__), target, __VA_ARGS__)
