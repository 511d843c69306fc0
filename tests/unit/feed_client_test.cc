#include <gmock/gmock.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include "client/cli/json.h"
#include "client/feed.h"
#include "coldshard/v1/feed.grpc.pb.h"

namespace coldshard {
namespace {

// A later release, on a bad network: each stream breaks after one page, whose op and table are new.
class LaterFeed : public v1::FeedService::Service {
 public:
  grpc::Status StreamFeed(grpc::ServerContext* /*context*/, const v1::StreamFeedRequest* request,
                          grpc::ServerWriter<v1::StreamFeedResponse>* writer) override {
    const std::string& cursor = request->query().cursor();
    if (cursor == "..") {
      return grpc::Status::OK;
    }
    v1::StreamFeedResponse response;
    response.mutable_page()->set_cursor(cursor + '.');
    v1::FeedChange& change = *response.mutable_page()->add_changes();
    change.set_revision(std::ssize(cursor) + 1);
    change.set_op("fork");
    change.set_table("branches");
    *change.add_values() = IntegerValue(1);
    writer->Write(response);
    return {grpc::UNAVAILABLE, "broken"};
  }
};

TEST(FeedClientTest, ResumesABrokenStreamAndCarriesWhatItDoesNotKnowByName) {
  LaterFeed service;
  const auto server = grpc::ServerBuilder().RegisterService(&service).BuildAndStart();
  const FeedClient client(server->InProcessChannel({}), {.first_backoff = absl::Milliseconds(1)});
  FeedIterator feed = client.Changes();
  std::vector<std::string> lines;
  while (feed.Next()) {
    for (const v1::FeedChange& change : feed.page().changes()) {
      lines.push_back(cli::ChangeToJson(change, feed.ColumnsOf(change)));
    }
  }
  EXPECT_TRUE(feed.status().ok()) << feed.status();
  EXPECT_THAT(lines,
              testing::ElementsAre(R"({"op":"fork","table":"branches","key":[],"revision":1})",
                                   R"({"op":"fork","table":"branches","key":[],"revision":2})"));
}

}  // namespace
}  // namespace coldshard
