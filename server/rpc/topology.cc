#include "server/rpc/topology.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "client/wire.h"
#include "server/config/names.h"

namespace coldshard {

grpc::ChannelArguments ChannelSettings() {
  grpc::ChannelArguments settings;
  settings.SetMaxReceiveMessageSize(kMaxMessageBytes);
  settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A step has no deadline, since it may be long. Pings find out that a node has hung.
  settings.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  settings.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  settings.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  settings.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  settings.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 100);
  // A container that restarts has a new IP address behind the same name.
  settings.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  return settings;
}

Topology::Topology(const Config& config, std::string coordinator_address,
                   std::shared_ptr<grpc::ChannelCredentials> tls)
    : config_(config), tls_(std::move(tls)) {
  addresses_[""] = std::move(coordinator_address);
  for (const NodeConfig& node : config.nodes) {
    addresses_[node.name] = node.address;
  }
}

void Topology::SetLocalNode(const std::string& node, StorageNode& stores,
                            const std::shared_ptr<grpc::Channel>& channel) {
  const absl::MutexLock lock(&mutex_);
  local_[node] = &stores;
  channels_[node] = channel;
}

absl::StatusOr<ProjectDefinition> Topology::FindProject(const std::string& name,
                                                        const std::string& text) const {
  ProjectDefinition found{.text = text};
  if (text.empty()) {
    const auto configured =
        std::ranges::find(config_.projects, name, [](const auto& each) { return each.spec.name; });
    found.config = configured == config_.projects.end() ? ProjectConfig{} : *configured;
  } else {
    ASSIGN_OR_RETURN(found.config, ParseAddedProject(text, config_));
  }
  if (name.empty() || found.config.spec.name != name) {
    return Error(Reason::kProjectNotFound,
                 fmt::format("this node's config has no project {}", Printable(name)),
                 "give every node the same projects");
  }
  return found;
}

std::shared_ptr<AddedShards> Topology::AddedTo(const std::string& project) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<AddedShards>& added = added_[project];
  if (added == nullptr) {
    added = std::make_shared<AddedShards>();
  }
  return added;
}

absl::Status Topology::CheckShard(const std::string& shard, const std::string& node) const {
  if (!IsValidName(shard)) {
    return Error(Reason::kBadRequest,
                 fmt::format("a shard cannot be named `{}`", Printable(shard.substr(0, 200))),
                 fmt::format("use 1 to {} letters, digits, `_` or `-`", kMaxNameLength));
  }
  if (!addresses_.contains(node)) {
    return Error(Reason::kBadRequest,
                 fmt::format("the config has no node {} for shard {}",
                             Printable(node.substr(0, 200)), shard),
                 "list it under [[nodes]], in every node's config");
  }
  return absl::OkStatus();
}

absl::Status Topology::LearnShard(const std::string& project, const std::string& shard,
                                  const std::string& node) {
  RETURN_IF_ERROR(CheckShard(shard, node));
  AddedTo(project)->Add(shard, node);
  return absl::OkStatus();
}

absl::StatusOr<std::string> Topology::NodeOf(const ProjectConfig& project,
                                             const std::string& shard) {
  if (shard.empty()) {
    return project.node;
  }
  const auto found = std::ranges::find(config_.shards, shard, &ShardConfig::name);
  if (found != config_.shards.end()) {
    return found->node;
  }
  const std::map<std::string, std::string> added = AddedTo(project.spec.name)->nodes();
  if (!added.contains(shard)) {
    return Error(Reason::kStoreMissing,
                 fmt::format("this node's config has no shard {}", Printable(shard)),
                 "give every node the same [[shards]]");
  }
  return added.at(shard);
}

std::shared_ptr<grpc::Channel> Topology::ChannelTo(const std::string& node) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<grpc::Channel>& channel = channels_[node];
  if (channel == nullptr) {
    const std::string& address = addresses_.at(node);
    const bool plain = tls_ == nullptr || IsUnixAddress(address);
    channel = grpc::CreateCustomChannel(address, plain ? grpc::InsecureChannelCredentials() : tls_,
                                        ChannelSettings());
  }
  return channel;
}

absl::StatusOr<StoreEndpoint> Topology::Endpoint(const ProjectDefinition& project,
                                                 const std::string& shard) {
  ASSIGN_OR_RETURN(const std::string node, NodeOf(project.config, shard));
  const std::shared_ptr<AddedShards> added = AddedTo(project.config.spec.name);
  const std::shared_ptr<grpc::Channel> channel = ChannelTo(node);
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<SharedThrottles>& throttles = throttles_[project.config.spec.name];
  if (throttles == nullptr) {
    throttles = std::make_shared<SharedThrottles>();
  }
  return StoreEndpoint{
      {project.config.spec.name, shard}, project.text, channel, added, throttles, local_[node]};
}

absl::StatusOr<std::map<std::string, std::shared_ptr<Store>>> Topology::ConnectShards(
    const ProjectDefinition& project) {
  std::map<std::string, std::shared_ptr<Store>> shards;
  for (const ShardConfig& shard : config_.shards) {
    shards[shard.name] = nullptr;
  }
  for (const auto& [name, node] : AddedTo(project.config.spec.name)->nodes()) {
    shards[name] = nullptr;
  }
  for (auto& [name, shard] : shards) {
    ASSIGN_OR_RETURN(StoreEndpoint endpoint, Endpoint(project, name));
    shard = MakeRemoteStore(std::move(endpoint));
  }
  return shards;
}

}  // namespace coldshard
