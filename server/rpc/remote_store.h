// A store, reached through the storage API.
#pragma once

#include <memory>
#include <string>

#include "coldshard/v1/root.grpc.pb.h"
#include "coldshard/v1/storage.grpc.pb.h"
#include "server/rpc/added_shards.h"
#include "server/rpc/shared_throttles.h"
#include "storage/root.h"

namespace coldshard {

class StorageNode;

// Where one store is, and what to call it there.
struct StoreEndpoint {
  StoreName name;
  std::string definition;
  std::shared_ptr<grpc::Channel> channel;
  std::shared_ptr<const AddedShards> added_shards;
  std::shared_ptr<SharedThrottles> throttles;
  // Set if the store is in this process. Callers' reads, writes, searches and feed pages then go to
  // it directly, since a second call would cost more than many of them do.
  StorageNode* here = nullptr;

  void Address(const Binding& binding, v1::StoreRef& out) const;
};

// For a shard, only the methods of Store succeed.
std::shared_ptr<Root> MakeRemoteStore(StoreEndpoint endpoint);

}  // namespace coldshard
