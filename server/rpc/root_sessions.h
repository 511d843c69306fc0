// The session calls, as the node that has the root answers them.
#pragma once

#include <functional>

#include "server/rpc/storage_node.h"

namespace coldshard {

using IsCancelled = std::function<bool()>;

absl::Status ReadRows(StorageNode& node, const v1::RootServiceReadRowsRequest& request,
                      v1::RootServiceReadRowsResponse& response);

absl::Status ListSessions(StorageNode& node, const v1::RootServiceListSessionsRequest& request,
                          v1::ListSessionsResponse& response);

absl::Status WriteSession(StorageNode& node, const v1::RootServiceWriteRequest& request,
                          const IsCancelled& cancelled, v1::RootServiceWriteResponse& response);

absl::Status WriteSessions(StorageNode& node, const v1::RootServiceWriteBatchRequest& request,
                           const IsCancelled& cancelled, v1::WriteBatchResponse& response);

absl::Status Export(StorageNode& node, const v1::RootServiceExportRequest& request,
                    const IsCancelled& cancelled,
                    const std::function<absl::Status(const v1::RootServiceExportResponse&)>& send);

}  // namespace coldshard
