#include "server/rpc/root_feed_calls.h"

#include <utility>

#include "server/rpc/calls.h"
#include "server/rpc/convert.h"
#include "server/rpc/page_bytes.h"
#include "server/rpc/storage_node.h"

namespace coldshard {
namespace {

class RemoteFeed final : public RootFeed {
 public:
  explicit RemoteFeed(StoreEndpoint root) : root_(std::move(root)) {}

  absl::StatusOr<FeedInfo> Inspect(const Binding& binding,
                                   const std::vector<std::string>& cursors) override {
    v1::RootServiceInspectFeedRequest request;
    request.mutable_cursors()->Add(cursors.begin(), cursors.end());
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(root_, &v1::RootService::Stub::InspectFeed, binding, request));
    FeedInfo info{reply.epoch(), reply.head(), reply.logged_writes()};
    for (const v1::Failure& verdict : reply.cursors()) {
      info.cursors.push_back(FromProto(verdict));
    }
    return info;
  }

  absl::Status Tend(const Binding& binding, const std::vector<std::string>& cursors) override {
    v1::RootServiceTendFeedRequest request;
    request.mutable_cursors()->Add(cursors.begin(), cursors.end());
    return CallStore(root_, &v1::RootService::Stub::TendFeed, binding, request).status();
  }

  absl::Status AnnounceRehomes(const Binding& binding, const std::vector<Move>& moves) override {
    v1::RootServiceAnnounceRehomesRequest request;
    for (const Move& move : moves) {
      ToProto(move, *request.add_moves());
    }
    return CallStore(root_, &v1::RootService::Stub::AnnounceRehomes, binding, request).status();
  }

 private:
  const StoreEndpoint root_;
};

}  // namespace

std::shared_ptr<RootFeed> MakeRemoteFeed(StoreEndpoint root) {
  return std::make_shared<RemoteFeed>(std::move(root));
}

absl::Status Answer(StorageNode& node, const v1::RootServiceReadFeedRequest& request,
                    v1::RootServiceReadFeedResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  ASSIGN_OR_RETURN(const FeedPage page,
                   root->feed.Read(BindingOf(request.store()),
                                   {request.cursor(),
                                    {request.tables().begin(), request.tables().end()},
                                    request.page_size()}));
  response.set_page(SerializeFeedPage(page, request.by_column()));
  response.set_cursor(page.cursor);
  response.set_caught_up(page.caught_up);
  return absl::OkStatus();
}

absl::Status Answer(StorageNode& node, const v1::RootServiceInspectFeedRequest& request,
                    v1::RootServiceInspectFeedResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  ASSIGN_OR_RETURN(const FeedInfo info,
                   root->feed.Inspect(BindingOf(request.store()),
                                      {request.cursors().begin(), request.cursors().end()}));
  response.set_epoch(info.epoch);
  response.set_head(info.head);
  response.set_logged_writes(info.logged_writes);
  for (const absl::Status& verdict : info.cursors) {
    ToProto(verdict, *response.add_cursors());
  }
  return absl::OkStatus();
}

absl::Status Answer(StorageNode& node, const v1::RootServiceTendFeedRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  return root->feed.Tend(BindingOf(request.store()),
                         {request.cursors().begin(), request.cursors().end()});
}

absl::Status Answer(StorageNode& node, const v1::RootServiceAnnounceRehomesRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  std::vector<Move> moves;
  for (const v1::StoreMove& move : request.moves()) {
    moves.push_back(FromProto(move));
  }
  return root->feed.AnnounceRehomes(BindingOf(request.store()), moves);
}

}  // namespace coldshard
