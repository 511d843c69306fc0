// Who may call the service: the config's [tls] and [[identities]] (docs/security.md).
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace coldshard {

// PEM files. All are set, or none is.
struct TlsOptions {
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path ca;

  bool enabled() const { return !certificate.empty(); }
};

// Each of the first three includes those before it. A peer is a coordinator or a storage node, and
// has the storage APIs and nothing else.
enum class AccessRole { kReader, kWriter, kAdmin, kPeer };

inline constexpr auto kAccessRoleNames =
    std::to_array<std::string_view>({"reader", "writer", "admin", "peer"});

inline constexpr std::string_view kEveryProject = "*";

// A name may have several, such as a writer's for one project and a reader's for another.
struct IdentityConfig {
  std::string name;  // A DNS or URI name among a certificate's subject alternative names.
  AccessRole role = AccessRole::kReader;
  std::vector<std::string> projects;  // Names, or kEveryProject alone.
};

}  // namespace coldshard
