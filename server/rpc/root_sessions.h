// The session calls, as the node that has the root answers them.
#pragma once

#include <functional>

#include "server/rpc/storage_node.h"

namespace coldshard {

using IsCancelled = std::function<bool()>;

absl::Status ReadRows(StorageNode& node, const v1::StorageServiceReadRowsRequest& request,
                      v1::StorageServiceReadRowsResponse& response);

absl::Status ListSessions(StorageNode& node, const v1::StorageServiceListSessionsRequest& request,
                          v1::ListSessionsResponse& response);

absl::Status WriteSession(StorageNode& node, const v1::StorageServiceWriteRequest& request,
                          const IsCancelled& cancelled, v1::StorageServiceWriteResponse& response);

absl::Status Export(
    StorageNode& node, const v1::StorageServiceExportRequest& request, const IsCancelled& cancelled,
    const std::function<absl::Status(const v1::StorageServiceExportResponse&)>& send);

}  // namespace coldshard
