// Writes from many threads, through a Client, to a service that holds its first calls.
#include <gmock/gmock.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "absl/time/clock.h"
#include "base/status.h"
#include "client/client.h"
#include "client/wire.h"
#include "coldshard/v1/sessions.grpc.pb.h"

namespace coldshard {
namespace {

// A request id is a number, which its reply echoes. Every third is refused.
bool IsRefused(int number) { return number % 3 == 0; }

class SlowSessions : public v1::SessionService::Service {
 public:
  grpc::Status Write(grpc::ServerContext* context, const v1::WriteRequest* request,
                     v1::WriteResponse* response) override {
    const int number = std::stoi(request->request_id());
    held += number < 0 ? 1 : 0;
    do {
      absl::SleepFor(absl::Milliseconds(1));
    } while (number < 0 && !context->IsCancelled());
    if (IsRefused(number)) {
      context->AddTrailingMetadata(kReasonTrailer, "CONSTRAINT_FAILED");
      return {grpc::FAILED_PRECONDITION, request->request_id()};
    }
    response->set_changed_rows(number);
    return grpc::Status::OK;
  }

  grpc::Status WriteBatch(grpc::ServerContext* /*context*/, const v1::WriteBatchRequest* request,
                          v1::WriteBatchResponse* response) override {
    EXPECT_EQ(request->project(), "app");
    EXPECT_LT(request->ByteSizeLong(), 1 << 20);
    for (const v1::WriteRequest& write : request->writes()) {
      v1::WriteOutcome& outcome = *response->add_outcomes();
      if (const int number = std::stoi(write.request_id()); IsRefused(number)) {
        ToProto(Error(Reason::kSessionArchived, "archived"), *outcome.mutable_failure());
      } else {
        outcome.mutable_written()->set_changed_rows(number);
      }
    }
    ++batches;
    return {batch_code, ""};
  }

  std::atomic<grpc::StatusCode> batch_code = grpc::OK;
  std::atomic<int> batches = 0;
  std::atomic<int> held = 0;  // Writes of a negative number, which are never answered.
};

class WriteBatching : public testing::Test {
 protected:
  void ExpectOwnOutcome(int number) {
    std::vector<v1::Mutation> mutations(1);
    mutations[0].set_table(std::string(number % 50 == 1 ? 1 << 20 : 1, 't'));
    const auto reply = client_.Write(KeyOf({"s"}), mutations, std::to_string(number));
    if (IsRefused(number)) {
      EXPECT_EQ(ReasonName(reply.status()), "CONSTRAINT_FAILED");
      EXPECT_EQ(reply.status().message(), std::to_string(number));
    } else {
      EXPECT_EQ(reply.value_or(v1::WriteResponse()).changed_rows(), number) << reply.status();
    }
  }

  void WriteUntilManyBatches() {
    const int enough = service_.batches + 20;
    std::atomic<int> next = 1;
    std::vector<std::jthread> writers(16);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        while (service_.batches < enough && !HasFailure()) {
          ExpectOwnOutcome(next++);
        }
      });
    }
  }

  SlowSessions service_;
  std::unique_ptr<grpc::Server> server_ =
      grpc::ServerBuilder().RegisterService(&service_).BuildAndStart();
  std::stop_source stop_;
  Client client_{server_->InProcessChannel({}), {.project = "app", .stop = stop_.get_token()}};
};

TEST_F(WriteBatching, EachWriterGetsItsOwnOutcomeWhateverBecomesOfItsBatch) {
  for (const grpc::StatusCode code : {grpc::OK, grpc::UNAVAILABLE, grpc::UNIMPLEMENTED}) {
    service_.batch_code = code;
    WriteUntilManyBatches();
  }
}

TEST_F(WriteBatching, ALoneWriterMakesPlainCalls) {
  for (int number = 1; number < 10; ++number) {
    ExpectOwnOutcome(number);
  }
  EXPECT_EQ(service_.batches, 0);
}

TEST_F(WriteBatching, StuckWritesHoldUpNobodyAndEndWithAStop) {
  std::vector<std::jthread> stuck(3);
  for (std::jthread& writer : stuck) {
    const int held = service_.held;
    writer = std::jthread(
        [&] { EXPECT_TRUE(absl::IsCancelled(client_.Write(KeyOf({"s"}), {}, "-1").status())); });
    while (service_.held == held) {
      absl::SleepFor(absl::Milliseconds(1));
    }
  }
  WriteUntilManyBatches();
  stop_.request_stop();
}

}  // namespace
}  // namespace coldshard
