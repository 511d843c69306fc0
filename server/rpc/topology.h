// Which node has which store, and the channels to them. A process calls only the addresses in its
// own config.
#pragma once

#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <map>
#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "server/config/config.h"
#include "server/rpc/remote_store.h"

namespace coldshard {

// A project, from the config file or added through the API.
struct ProjectDefinition {
  ProjectConfig config;
  std::string text;  // Empty if it is in the config file.
};

// Thread-safe.
class Topology {
 public:
  // `coordinator_address` is where other nodes reach the stores that are on no named node.
  // Calls over TCP use `tls`, unless it is null.
  Topology(const Config& config, std::string coordinator_address,
           std::shared_ptr<grpc::ChannelCredentials> tls);

  const Config& config() const { return config_; }

  // Makes calls to `node`, which is this process and has `stores`, go through `channel`.
  void SetLocalNode(const std::string& node, StorageNode& stores,
                    const std::shared_ptr<grpc::Channel>& channel);

  // PROJECT_NOT_FOUND; BAD_CONFIG if `text` is not a project that may be added.
  absl::StatusOr<ProjectDefinition> FindProject(const std::string& name,
                                                const std::string& text) const;

  // BAD_REQUEST unless `shard` is safe in a path, and `node` is empty or one of the config's.
  absl::Status CheckShard(const std::string& shard, const std::string& node) const;

  // CheckShard, and makes the shard known as one of the project's.
  absl::Status LearnShard(const std::string& project, const std::string& shard,
                          const std::string& node);

  // An empty shard is the root. STORE_MISSING for a shard that is neither listed nor learnt.
  absl::StatusOr<std::string> NodeOf(const ProjectConfig& project, const std::string& shard);
  absl::StatusOr<StoreEndpoint> Endpoint(const ProjectDefinition& project,
                                         const std::string& shard);

  // `node` is empty or one of the config's.
  std::shared_ptr<grpc::Channel> ChannelTo(const std::string& node);

  // The project's shards, listed and learnt, by name.
  absl::StatusOr<std::map<std::string, std::shared_ptr<Store>>> ConnectShards(
      const ProjectDefinition& project);

 private:
  std::shared_ptr<AddedShards> AddedTo(const std::string& project);

  const Config config_;
  const std::shared_ptr<grpc::ChannelCredentials> tls_;
  std::map<std::string, std::string> addresses_;
  absl::Mutex mutex_;
  std::map<std::string, StorageNode*> local_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<grpc::Channel>> channels_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<AddedShards>> added_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<SharedThrottles>> throttles_ ABSL_GUARDED_BY(mutex_);
};

// The settings of every channel that coldshard opens.
grpc::ChannelArguments ChannelSettings();

}  // namespace coldshard
