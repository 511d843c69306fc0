// Rebuilding the indexes of a project's shards, for one caller.
#pragma once

#include "coldshard/v1/search.grpc.pb.h"
#include "server/rpc/projects.h"

namespace coldshard {

// Passes on the shards' progress as it comes, and their results in order. A shard's failure is in
// its result, and does not stop the others.
absl::Status RelayRebuild(grpc::ServerContext& caller, const ServedProject& served,
                          const v1::RebuildIndexRequest& request,
                          grpc::ServerWriter<v1::RebuildIndexResponse>* writer);

}  // namespace coldshard
