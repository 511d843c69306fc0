#include <google/protobuf/unknown_field_set.h>

#include <utility>

#include "absl/time/clock.h"
#include "base/async.h"
#include "coldshard/v1/feed.grpc.pb.h"
#include "server/coordinator/feed.h"
#include "server/rpc/admin_replies.h"
#include "server/rpc/handler.h"
#include "server/rpc/projects.h"
#include "server/rpc/root_call.h"
#include "server/rpc/root_feed_calls.h"
#include "server/rpc/services.h"

namespace coldshard {
namespace {

// The application writes from another process, so there is nothing to wait on.
constexpr absl::Duration kFollowInterval = absl::Milliseconds(50);

// Reads page after page from the root, under one call of a caller's.
class FeedRelay {
 public:
  FeedRelay(grpc::ServerContext& context, ServedProject served)
      : context_(context), served_(std::move(served)) {}

  absl::Status Open(const v1::FeedQuery& query) {
    *request_.mutable_tables() = query.tables();
    request_.set_page_size(query.page_size());
    request_.set_by_column(query.by_column());
    ASSIGN_OR_RETURN(*request_.mutable_cursor(),
                     OpenFeed(*served_.project, query.cursor(), query.consumer()));
    return absl::OkStatus();
  }

  // Returns whether the page says anything that the one before did not.
  template <typename Response>
  absl::StatusOr<bool> Next(Response& response) {
    const auto answer = [](StorageNode& node, const auto& asked, auto& reply) {
      return Answer(node, asked, reply);
    };
    ASSIGN_OR_RETURN(auto reply, CallRoot(context_, served_, &v1::RootService::Stub::ReadFeed,
                                          answer, request_));
    // An unknown field is sent as it is, and the caller parses it as `page`.
    *response.GetReflection()->MutableUnknownFields(&response)->AddLengthDelimited(
        Response::kPageFieldNumber) = std::move(*reply.mutable_page());
    const bool news = reply.cursor() != request_.cursor() || reply.caught_up() != caught_up_;
    request_.set_cursor(reply.cursor());
    caught_up_ = reply.caught_up();
    return news;
  }

  bool caught_up() const { return caught_up_; }

 private:
  grpc::ServerContext& context_;
  const ServedProject served_;
  v1::RootServiceReadFeedRequest request_;
  bool caught_up_ = false;
};

class FeedService final : public v1::FeedService::Service {
 public:
  explicit FeedService(Projects& projects) : projects_(projects) {}

  grpc::Status ReadFeed(grpc::ServerContext* context, const v1::ReadFeedRequest* request,
                        v1::ReadFeedResponse* response) override {
    return WithRelay(context, request->query(),
                     [&](FeedRelay& relay) { return relay.Next(*response).status(); });
  }

  grpc::Status StreamFeed(grpc::ServerContext* context, const v1::StreamFeedRequest* request,
                          grpc::ServerWriter<v1::StreamFeedResponse>* writer) override {
    return WithRelay(context, request->query(), [&](FeedRelay& relay) {
      v1::StreamFeedResponse response;
      ASSIGN_OR_RETURN(bool news, relay.Next(response));
      while (request->follow() || !relay.caught_up()) {
        if (request->follow() && projects_.stopping()) {
          return Error(Reason::kBusy, "the service is stopping", "follow the feed again");
        }
        if (relay.caught_up()) {
          RETURN_IF_ERROR(news ? Send(writer, response) : absl::OkStatus());
          news = false;
          absl::SleepFor(kFollowInterval);
        }
        // The next page is read while the caller takes this one.
        v1::StreamFeedResponse next;
        auto reading = Async([&] { return relay.Next(next); });
        const absl::Status sent = news ? Send(writer, response) : absl::OkStatus();
        ASSIGN_OR_RETURN(news, reading.get());
        RETURN_IF_ERROR(sent);
        response.Swap(&next);
      }
      return Send(writer, response);
    });
  }

  grpc::Status CommitFeed(grpc::ServerContext* context, const v1::CommitFeedRequest* request,
                          v1::CommitFeedResponse* /*response*/) override {
    return WithProject(context, request->project(), [&](const ServedProject& served) {
      return coldshard::CommitFeed(*served.project, request->consumer(), request->cursor());
    });
  }

  grpc::Status ListConsumers(grpc::ServerContext* context, const v1::ListConsumersRequest* request,
                             v1::ListConsumersResponse* response) override {
    return WithProject(context, request->project(), [&](const ServedProject& served) {
      RETURN_IF_ERROR(served.project->Describe("").status());
      ASSIGN_OR_RETURN(const FeedReport report, ReportOnFeed(*served.project));
      ToProto(report, *response->mutable_feed());
      return absl::OkStatus();
    });
  }

  grpc::Status DropConsumer(grpc::ServerContext* context, const v1::DropConsumerRequest* request,
                            v1::DropConsumerResponse* /*response*/) override {
    return WithProject(context, request->project(), [&](const ServedProject& served) {
      return served.project->journal().Write([&](JournalTxn& db) {
        return RemoveConsumer(db, served.project->name(), request->consumer());
      });
    });
  }

 private:
  grpc::Status WithProject(grpc::ServerContext* context, const std::string& project,
                           absl::FunctionRef<absl::Status(const ServedProject&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(project));
      return body(served);
    });
  }

  grpc::Status WithRelay(grpc::ServerContext* context, const v1::FeedQuery& query,
                         absl::FunctionRef<absl::Status(FeedRelay&)> body) {
    return WithProject(context, query.project(), [&](const ServedProject& served) {
      FeedRelay relay(*context, served);
      RETURN_IF_ERROR(relay.Open(query));
      return body(relay);
    });
  }

  Projects& projects_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeFeedService(Projects& projects) {
  return std::make_unique<FeedService>(projects);
}

}  // namespace coldshard
