// Both ends of the storage API's feed calls.
#pragma once

#include <memory>

#include "server/rpc/remote_store.h"
#include "storage/feed/root_feed.h"

namespace coldshard {

class StorageNode;

std::shared_ptr<RootFeed> MakeRemoteFeed(StoreEndpoint root);

// As the node that has the root answers them.
absl::Status Answer(StorageNode& node, const v1::RootServiceReadFeedRequest& request,
                    v1::RootServiceReadFeedResponse& response);
absl::Status Answer(StorageNode& node, const v1::RootServiceInspectFeedRequest& request,
                    v1::RootServiceInspectFeedResponse& response);
absl::Status Answer(StorageNode& node, const v1::RootServiceTendFeedRequest& request);
absl::Status Answer(StorageNode& node, const v1::RootServiceAnnounceRehomesRequest& request);

}  // namespace coldshard
