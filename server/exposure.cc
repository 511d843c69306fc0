#include "server/exposure.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "client/wire.h"

namespace coldshard {
namespace {

absl::Status CheckRole(const Config& config, const ServeOptions& options) {
  const bool known =
      std::ranges::find(config.nodes, options.node, &NodeConfig::name) != config.nodes.end();
  if (options.role == Role::kStorage ? !known : !options.node.empty()) {
    return Error(Reason::kBadConfig, "--role storage goes with --node NAME",
                 "name one of the config's [[nodes]]");
  }
  if (options.role == Role::kCoordinator && HasOwnStores(config)) {
    return Error(Reason::kBadConfig,
                 "with --role coordinator, every project and shard needs a `node`",
                 "give each one, or leave --role out");
  }
  return absl::OkStatus();
}

absl::Status CheckExposure(const Config& config, const std::string& address, bool insecure) {
  if (insecure && config.tls.enabled()) {
    return Error(Reason::kBadConfig, "--insecure contradicts the config's [tls]",
                 "leave one of them out");
  }
  if (address.empty() || IsUnixAddress(address) || insecure) {
    return absl::OkStatus();
  }
  if (!config.tls.enabled()) {
    return Error(Reason::kBadConfig,
                 fmt::format("anyone who can reach {} could read and delete every session",
                             Printable(address)),
                 "set up [tls] and [[identities]], listen on a unix: socket, or pass --insecure "
                 "if the network is trusted");
  }
  if (config.identities.empty()) {
    return Error(Reason::kBadConfig,
                 fmt::format("every call to {} would be refused", Printable(address)),
                 "name those who may call under [[identities]]");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> AddressToServe(const Config& config, const ServeOptions& options) {
  RETURN_IF_ERROR(CheckRole(config, options));
  std::string address = config.service.listen;
  if (options.role == Role::kStorage) {
    const NodeConfig& node = *std::ranges::find(config.nodes, options.node, &NodeConfig::name);
    address = node.listen.empty() ? node.address : node.listen;
  }
  if (!options.listen.empty()) {
    address = options.listen;
  }
  RETURN_IF_ERROR(CheckExposure(config, address, options.insecure));
  return address;
}

}  // namespace coldshard
