// What each RPC demands of its caller. The table in policy.cc is the whole policy.
#pragma once

#include <string_view>
#include <vector>

#include "server/config/access.h"

namespace coldshard {

// Which projects a caller must hold the role for.
enum class Scope {
  kProject,       // Each one that the request names, in a field `project` at any depth.
  kMigration,     // The one that the request's `migration_id` belongs to.
  kAnyProject,    // The one named, or else any: the handler shows only the caller's own.
  kWholeService,  // "*", because the call reaches beyond a project.
};

struct Rule {
  AccessRole role;
  Scope scope = Scope::kProject;
  bool recorded = false;  // In the audit log, unless the request's `dry_run` is set.
  // A flag of the request that makes it an admin's call, and a recorded one.
  std::string_view admin_flag;
};

struct PolicyRow {
  std::string_view service;               // Within coldshard.v1.
  std::vector<std::string_view> methods;  // Empty: all of the service's.
  Rule rule;
};

const std::vector<PolicyRow>& Policy();

// Null if the RPC has no row. It is then refused to everyone.
const Rule* FindRule(std::string_view service, std::string_view method);

}  // namespace coldshard
