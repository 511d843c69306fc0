// A search, as the node that has the root answers it.
#pragma once

#include <grpcpp/server_context.h>

#include "coldshard/v1/search_storage.pb.h"
#include "server/rpc/storage_node.h"

namespace coldshard {

// See SearchStorageService.SearchRoot. It stops if `caller` is cancelled.
absl::Status SearchFromRoot(StorageNode& node, const grpc::ServerContext& caller,
                            const v1::SearchRootRequest& request, v1::SearchResponse& page);

}  // namespace coldshard
