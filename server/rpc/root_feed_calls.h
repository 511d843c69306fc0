// Both ends of the storage API's feed calls.
#pragma once

#include <memory>

#include "server/rpc/remote_store.h"
#include "storage/feed/root_feed.h"

namespace coldshard {

class StorageNode;

std::shared_ptr<RootFeed> MakeRemoteFeed(StoreEndpoint root);

// As the node that has the root answers them.
absl::Status Answer(StorageNode& node, const v1::StorageServiceReadFeedRequest& request,
                    v1::StorageServiceReadFeedResponse& response);
absl::Status Answer(StorageNode& node, const v1::StorageServiceInspectFeedRequest& request,
                    v1::StorageServiceInspectFeedResponse& response);
absl::Status Answer(StorageNode& node, const v1::StorageServiceTendFeedRequest& request);
absl::Status Answer(StorageNode& node, const v1::StorageServiceAnnounceRehomesRequest& request);

}  // namespace coldshard
