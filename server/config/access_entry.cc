#include "server/config/access_entry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/status.h"
#include "server/config/names.h"

namespace coldshard::config {

absl::StatusOr<IdentityConfig> ReadIdentity(const Section& entry) {
  std::string role;
  RETURN_IF_ERROR(
      entry.Read({{"role", Choice{&role, {kAccessRoleNames.begin(), kAccessRoleNames.end()}}}},
                 {"name", "projects"}));
  RETURN_IF_ERROR(entry.Require("name", R"("app.example.com")"));
  RETURN_IF_ERROR(entry.Require("role", R"("reader")"));
  RETURN_IF_ERROR(entry.Require("projects", R"(["chat"], or ["*"] for all)"));
  IdentityConfig identity;
  identity.role =
      static_cast<AccessRole>(std::ranges::find(kAccessRoleNames, role) - kAccessRoleNames.begin());
  ASSIGN_OR_RETURN(identity.name, entry.Text("name"));
  if (identity.name.find('*') != std::string::npos) {
    return entry.Fail("name", fmt::format("`{}` is a pattern, not a name", identity.name),
                      "give each name an entry of its own");
  }
  ASSIGN_OR_RETURN(identity.projects, entry.NameList("projects"));
  const bool every = identity.projects.size() == 1 && identity.projects.front() == kEveryProject;
  if (!every &&
      (identity.projects.empty() || !std::ranges::all_of(identity.projects, IsValidName))) {
    return entry.Fail("projects", "`identities.projects` is not a list of projects",
                      R"(list their names, or write ["*"] for all)");
  }
  return identity;
}

absl::Status CheckTls(const Section& top, const TlsOptions& tls) {
  if (tls.key.empty() != tls.certificate.empty() || tls.ca.empty() != tls.certificate.empty()) {
    return top.Fail("tls", "[tls] is incomplete", "set all of `certificate`, `key` and `ca`");
  }
  return absl::OkStatus();
}

}  // namespace coldshard::config
