#include "server/auth/caller.h"

#include <fmt/ranges.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/server_context.h>

#include <algorithm>

#include "base/text.h"

namespace coldshard {
namespace {

bool Includes(AccessRole held, AccessRole wanted) {
  return held == wanted || (held != AccessRole::kPeer && wanted < held);
}

std::vector<std::string> Property(const grpc::AuthContext* auth, const char* name) {
  std::vector<std::string> values;
  if (auth != nullptr) {
    for (const grpc::string_ref& value : auth->FindPropertyValues(name)) {
      values.emplace_back(value.data(), value.size());
    }
  }
  return values;
}

// The common name is not consulted: CAs check it less strictly than these.
Caller HolderOf(const grpc::AuthContext& auth, const std::vector<IdentityConfig>& identities) {
  constexpr size_t kMostNameBytes = 300;
  const std::vector<std::string> hosts = Property(&auth, GRPC_PEER_DNS_PROPERTY_NAME);
  const std::vector<std::string> uris = Property(&auth, GRPC_PEER_URI_PROPERTY_NAME);
  Caller caller;
  std::set<std::string> names;
  for (const IdentityConfig& identity : identities) {
    const bool is_uri = identity.name.find(':') != std::string::npos;
    if (std::ranges::any_of(is_uri ? uris : hosts, [&](const std::string& name) {
          return is_uri ? name == identity.name : SameName(name, identity.name);
        })) {
      caller.grants.push_back(&identity);
      names.insert(identity.name);
    }
  }
  if (names.empty()) {
    names.insert(hosts.begin(), hosts.end());
    names.insert(uris.begin(), uris.end());
  }
  caller.name = names.empty()
                    ? "a certificate with no DNS or URI name"
                    : Printable(fmt::to_string(fmt::join(names, ",")).substr(0, kMostNameBytes));
  return caller;
}

}  // namespace

bool Caller::May(AccessRole role, std::string_view project) const {
  return unrestricted || std::ranges::any_of(grants, [&](const IdentityConfig* grant) {
           return Includes(grant->role, role) &&
                  std::ranges::any_of(grant->projects, [&](const std::string& granted) {
                    return granted == kEveryProject || granted == project;
                  });
         });
}

std::set<std::string> Caller::ProjectsFor(AccessRole role) const {
  std::set<std::string> projects;
  for (const IdentityConfig* grant : grants) {
    if (Includes(grant->role, role)) {
      projects.insert(grant->projects.begin(), grant->projects.end());
    }
  }
  return projects;
}

bool IsOverNetwork(const grpc::ServerContext& context) { return context.peer().starts_with("ipv"); }

Caller IdentifyCaller(const grpc::ServerContext& context,
                      const std::vector<IdentityConfig>& identities, bool insecure) {
  const std::shared_ptr<const grpc::AuthContext> auth = context.auth_context();
  const std::vector<std::string> security =
      Property(auth.get(), GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME);
  if (!security.empty() && security.front() != "insecure") {
    return HolderOf(*auth, identities);
  }
  if (IsOverNetwork(context)) {
    return {.name = "anonymous", .unrestricted = insecure};
  }
  return {.name = "owner", .unrestricted = true};
}

}  // namespace coldshard
