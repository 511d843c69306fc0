// Who is making a call, and what the config grants them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/access.h"

namespace grpc {
class ServerContext;
}  // namespace grpc

namespace coldshard {

struct Caller {
  // Safe to print: a certificate's names, "owner" on a Unix socket, or "anonymous".
  std::string name;
  // Holds every role for every project.
  bool unrestricted = false;
  std::vector<const IdentityConfig*> grants;

  // `project` may be kEveryProject, which only a grant of the same covers.
  bool May(AccessRole role, std::string_view project) const;

  // Those for which it holds `role`, as its grants spell them. Not for an unrestricted caller.
  std::set<std::string> ProjectsFor(AccessRole role) const;
};

bool IsOverNetwork(const grpc::ServerContext& context);

// A caller with a certificate gets the `identities` that name it. One without is unrestricted on a
// Unix socket, which only its owner can open, and over TCP only if `insecure`. The result points
// into `identities`.
Caller IdentifyCaller(const grpc::ServerContext& context,
                      const std::vector<IdentityConfig>& identities, bool insecure);

}  // namespace coldshard
