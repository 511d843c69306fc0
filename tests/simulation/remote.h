// The stores' interfaces across the simulated network, in place of server/rpc's across gRPC.
#pragma once

#include <memory>
#include <string>

#include "storage/feed/root_feed.h"
#include "storage/root.h"
#include "storage/upkeep.h"
#include "tests/simulation/world.h"

namespace coldshard::simulation {

// The empty name is the root.
std::shared_ptr<Store> ConnectToStore(World& world, const std::string& shard);
std::shared_ptr<Root> ConnectToRoot(World& world);
std::shared_ptr<RootFeed> ConnectToFeed(World& world);
std::shared_ptr<RootUpkeep> ConnectToRootUpkeep(World& world);
std::shared_ptr<ShardUpkeep> ConnectToShardUpkeep(World& world, const std::string& shard);

}  // namespace coldshard::simulation
