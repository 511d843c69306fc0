// Asking a project's shards about their search indexes.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "coldshard/v1/search.pb.h"
#include "server/rpc/projects.h"

namespace coldshard {

// A shard that takes longer than this to search or describe its index counts as failed.
inline constexpr absl::Duration kShardPatience = absl::Seconds(20);

// Names `shard` as the journal knows it, in `out`, and returns the channel to its node.
absl::StatusOr<std::shared_ptr<grpc::Channel>> AddressStore(const ServedProject& served,
                                                            const std::string& shard,
                                                            v1::StoreRef& out);

// All of them if `only` is empty. BAD_REQUEST if the project has no such shard.
absl::StatusOr<std::vector<std::string>> ShardNames(const Project& project,
                                                    const std::string& only);

// A shard that does not answer has its `failure` set.
v1::IndexStatus IndexStatusOf(const ServedProject& served, const std::string& shard);

}  // namespace coldshard
