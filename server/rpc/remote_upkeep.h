// A store's upkeep calls, made through gRPC.
#pragma once

#include <memory>

#include "server/rpc/remote_store.h"
#include "storage/upkeep.h"

namespace coldshard {

std::shared_ptr<RootUpkeep> MakeRemoteRootUpkeep(StoreEndpoint endpoint);
std::shared_ptr<ShardUpkeep> MakeRemoteShardUpkeep(StoreEndpoint endpoint);

}  // namespace coldshard
