// Applies one rule of the policy to one request.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/auth/caller.h"
#include "server/auth/policy.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace coldshard {

// What a coordinator knows of its projects. The defaults suit a storage node.
struct Directory {
  // The name of the project that a request for `name` would reach. Empty if there is none.
  std::function<absl::StatusOr<std::string>(const std::string& name)> find_project =
      [](const std::string& name) { return name; };
  // Empty if there is no such migration.
  std::function<absl::StatusOr<std::string>(int64_t id)> project_of_migration = [](int64_t) {
    return std::string();
  };
};

// Returns the rule as it applies to this request, or PERMISSION_DENIED, which a null `rule` always
// gives. No failure tells a caller anything about projects other than its own.
//
// Where the request names no project and the caller has only one, writes that one into it, so that
// the handler works on the project that was checked.
absl::StatusOr<Rule> Authorize(const Caller& caller, const Rule* rule, const Directory& directory,
                               google::protobuf::Message& request);

// The string field `name`. Empty if there is none.
std::string TextIn(const google::protobuf::Message& message, std::string_view name);

// The project that the request is about. Empty if it has none.
std::string SubjectOf(const Rule& rule, const Directory& directory,
                      google::protobuf::Message& request);

}  // namespace coldshard
