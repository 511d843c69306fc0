#include "client/client.h"

#include <gmock/gmock.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <limits>

#include "base/status.h"
#include "client/call.h"
#include "client/cli/json.h"
#include "client/cli/progress_bar.h"
#include "coldshard/v1/admin.pb.h"
#include "coldshard/v1/sessions.grpc.pb.h"

namespace coldshard {
namespace {

using testing::ElementsAre;

// Fails on purpose. A client makes one call at a time, so its fields need no lock.
class FlakySessions : public v1::SessionService::Service {
 public:
  static constexpr int kPages = 20;

  grpc::Status Write(grpc::ServerContext* context, const v1::WriteRequest* request,
                     v1::WriteResponse* /*response*/) override {
    request_ids.push_back(request->request_id());
    if (request_ids.size() > failures.size()) {
      return grpc::Status::OK;
    }
    context->AddTrailingMetadata(kReasonTrailer, "BUSY");
    return {failures[request_ids.size() - 1], "failed"};
  }

  // Breaks after every page.
  grpc::Status StreamRows(grpc::ServerContext* /*context*/, const v1::StreamRowsRequest* request,
                          grpc::ServerWriter<v1::StreamRowsResponse>* writer) override {
    const int page = request->resume_token().empty() ? 0 : std::stoi(request->resume_token());
    if (page == kPages) {
      return end_of_stream;
    }
    v1::StreamRowsResponse response;
    response.mutable_page()->add_columns("n");
    for (const int n : {2 * page, 2 * page + 1}) {
      *response.mutable_page()->add_rows()->add_values() = IntegerValue(n);
    }
    response.set_resume_token(std::to_string(page + 1));
    writer->Write(response);
    return {grpc::UNAVAILABLE, "broken"};
  }

  grpc::Status Export(grpc::ServerContext* /*context*/, const v1::ExportRequest* /*request*/,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    writer->Write(v1::ExportResponse());
    return {grpc::UNAVAILABLE, "broken"};
  }

  // Never answers by itself.
  grpc::Status Locate(grpc::ServerContext* context, const v1::LocateRequest* /*request*/,
                      v1::LocateResponse* /*response*/) override {
    stop_on_locate.request_stop();
    while (!context->IsCancelled()) {
      WaitForStop({}, absl::Milliseconds(1));
    }
    return grpc::Status::CANCELLED;
  }

  std::vector<grpc::StatusCode> failures;
  std::vector<std::string> request_ids;
  grpc::Status end_of_stream;
  std::stop_source stop_on_locate;
};

class ClientTest : public testing::Test {
 protected:
  Client NewClient() { return Client(server_->InProcessChannel({}), options_); }

  FlakySessions service_;
  std::unique_ptr<grpc::Server> server_ =
      grpc::ServerBuilder().RegisterService(&service_).BuildAndStart();
  ClientOptions options_ = {.max_attempts = 3, .first_backoff = absl::Milliseconds(1)};
  v1::SessionKey key_ = KeyOf({"s"});
};

TEST_F(ClientTest, ARetriedWriteKeepsItsRequestIdAndTheNextGetsAnother) {
  service_.failures = {grpc::UNAVAILABLE, grpc::ABORTED};
  EXPECT_TRUE(NewClient().Write(key_, {}).ok());
  EXPECT_TRUE(NewClient().Write(key_, {}).ok());
  const std::string id = service_.request_ids.at(0);
  EXPECT_THAT(service_.request_ids, ElementsAre(id, id, id, testing::Ne(id)));
}

TEST_F(ClientTest, GivesUpWithTheLastFailureAndItsReason) {
  service_.failures.assign(5, grpc::UNAVAILABLE);
  EXPECT_EQ(ReasonName(NewClient().Write(key_, {}, "mine").status()), "BUSY");
  EXPECT_THAT(service_.request_ids, ElementsAre("mine", "mine", "mine"));
}

TEST_F(ClientTest, DoesNotRetryARefusal) {
  service_.failures = {grpc::FAILED_PRECONDITION};
  EXPECT_TRUE(absl::IsFailedPrecondition(NewClient().Write(key_, {}).status()));
  EXPECT_EQ(service_.request_ids.size(), 1);
}

TEST_F(ClientTest, ABrokenStreamResumesWithNoRowLostOrRepeated) {
  for (const grpc::StatusCode code : {grpc::OK, grpc::DATA_LOSS}) {
    service_.end_of_stream = {code, ""};
    RowIterator rows = NewClient().Rows(key_);
    int next = 0;
    while (rows.Next()) {
      EXPECT_EQ(rows.Find("N")->integer(), next++);
    }
    EXPECT_EQ(next, 2 * FlakySessions::kPages);
    EXPECT_EQ(rows.status().raw_code(), code);
  }
}

TEST_F(ClientTest, ABrokenExportIsNotStartedAgain) {
  int pieces = 0;
  EXPECT_TRUE(absl::IsUnavailable(NewClient().Export(key_, [&](const v1::ExportResponse&) {
    ++pieces;
    return absl::OkStatus();
  })));
  EXPECT_EQ(pieces, 1);
}

TEST_F(ClientTest, AStopRequestOrADeadlineEndsACall) {
  options_.stop = service_.stop_on_locate.get_token();
  EXPECT_TRUE(absl::IsCancelled(NewClient().Locate(key_).status()));
  options_ = {.timeout = absl::Milliseconds(20)};
  EXPECT_TRUE(absl::IsDeadlineExceeded(NewClient().Locate(key_).status()));
}

TEST(CliJson, RepliesFollowTheirProtos) {
  v1::LocateResponse location;
  *location.mutable_key() = KeyOf({"\x1b\xc2\x9b", "\xff"});
  location.set_tier(v1::TIER_ARCHIVE);
  location.set_rows(std::numeric_limits<int64_t>::max());
  EXPECT_EQ(cli::ToJson(location),
            R"({"session":["\u001b\u009b",{"raw_text":"/w=="}],"tier":"archive","shard":"",)"
            R"("generation":0,"rows":9223372036854775807,"migration_id":0})");

  v1::GetStatusResponse status;
  EXPECT_THAT(cli::ToJson(status), testing::HasSubstr(R"("open_migrations":{})"));
  (*status.mutable_open_migrations())["failed"] = 2;
  EXPECT_THAT(cli::ToJson(status), testing::HasSubstr(R"("open_migrations":{"failed":2})"));
}

TEST(CliJson, WriteTakesBackEveryValueThatReadPrints) {
  for (const std::string value :
       {"null", "1", "1.0", "-0.0", "0.30000000000000004", R"("1")", "-9223372036854775808",
        R"("a\u0000b")", R"({"blob":""})", R"({"raw_text":"/w=="})", R"({"real":"-Infinity"})"}) {
    const v1::Mutation mutation =
        cli::MutationFromJson(R"({"op":"insert","table":"t","values":{"c":)" + value + "}}")
            .value();
    v1::RowPage page;
    page.add_columns("c");
    *page.add_rows()->add_values() = mutation.values().at("c");
    EXPECT_EQ(cli::RowToJson("t", page.columns(), page.rows(0)),
              R"({"table":"t","columns":{"c":)" + value + "}}");
  }
}

TEST(CliJson, AMalformedMutationIsRefused) {
  const std::string where = R"({"op":"delete","table":"t","where":)";
  for (const std::string& line : std::vector<std::string>{
           "[]", "{", R"({"op":"drop","table":"t"})", R"({"op":"delete"})",
           R"({"op":"delete","table":"t","were":{"id":1}})", where + "null}",
           where + R"({"id":9223372036854775808}})", where + R"({"id":{"blob":"!"}}})",
           where + R"({"id":)" + std::string(100'000, '[') + std::string(100'000, ']') +
               R"(,"b":1}})"}) {
    EXPECT_EQ(ReasonOf(cli::MutationFromJson(line).status()), Reason::kBadRequest)
        << line.substr(0, 80);
  }
}

TEST(ProgressBar, ShowsRowsBytesRateAndTimeLeftWithinTheWidth) {
  const cli::ProgressState state = {.done = 5000, .total = 20'000, .bytes = 3 << 20};
  EXPECT_EQ(cli::RenderProgress(state, absl::Seconds(2), 80),
            "[###---------]  25%  5,000 rows  3.0 MiB  2,500 rows/s  6.0 s left");
  EXPECT_EQ(cli::RenderProgress(state, absl::Seconds(2), 16), " 25%  5,000 rows");
  EXPECT_EQ(cli::RenderProgress({.done = 2, .total = 2}, absl::Seconds(2), 80),
            "2 rows  0 B  1 rows/s");
}

}  // namespace
}  // namespace coldshard
