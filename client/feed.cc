#include "client/feed.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"
#include "client/call.h"
#include "client/retries.h"
#include "coldshard/v1/feed.grpc.pb.h"

namespace coldshard {

using FeedStub = v1::FeedService::Stub;

struct FeedClient::Connection {
  std::unique_ptr<FeedStub> stub;
  ClientOptions options;

  template <typename Request, typename Response>
  absl::StatusOr<Response> Unary(grpc::Status (FeedStub::*method)(grpc::ClientContext*,
                                                                  const Request&, Response*),
                                 Request request) const {
    request.set_project(options.project);
    return CallWithRetries(options, *stub, method, request);
  }
};

struct FeedIterator::Stream {
  Stream(FeedClient feed_client, v1::StreamFeedRequest first_request)
      : client(std::move(feed_client)),
        request(std::move(first_request)),
        retries(client.connection_->options, client.connection_->options.stream_timeout) {}

  bool Next() {
    while (!ended) {
      if (reader == nullptr) {
        call.emplace(client.connection_->options.stop, retries.deadline());
        reader = client.connection_->stub->StreamFeed(call->context(), request);
      }
      if (reader->Read(&response)) {
        request.mutable_query()->set_cursor(response.page().cursor());
        retries.NoteProgress();
        return true;
      }
      status = call->Outcome(reader->Finish());
      reader.reset();
      ended = !retries.BackOff(status);
      status = ended ? status : absl::OkStatus();
    }
    return false;
  }

  const FeedClient client;
  v1::StreamFeedRequest request;
  Retries retries;
  std::optional<Call> call;
  std::unique_ptr<grpc::ClientReader<v1::StreamFeedResponse>> reader;
  v1::StreamFeedResponse response;
  bool ended = false;
  absl::Status status;
};

FeedIterator::FeedIterator(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}
FeedIterator::FeedIterator(FeedIterator&& other) noexcept = default;
FeedIterator& FeedIterator::operator=(FeedIterator&& other) noexcept = default;
FeedIterator::~FeedIterator() = default;

bool FeedIterator::Next() { return stream_->Next(); }
const absl::Status& FeedIterator::status() const { return stream_->status; }
const v1::FeedPage& FeedIterator::page() const { return stream_->response.page(); }

const google::protobuf::RepeatedPtrField<std::string>& FeedIterator::ColumnsOf(
    const v1::FeedChange& change) const {
  const auto& tables = page().tables();
  const auto found = std::find_if(tables.begin(), tables.end(), [&](const v1::FeedTable& table) {
    return table.name() == change.table();
  });
  return (found == tables.end() ? v1::FeedTable::default_instance() : *found).columns();
}

absl::Status FeedIterator::Commit() const {
  const v1::FeedQuery& query = stream_->request.query();
  return stream_->client.Commit(query.consumer(), query.cursor());
}

FeedClient::FeedClient(const std::shared_ptr<grpc::Channel>& channel, ClientOptions options)
    : connection_(std::make_shared<const Connection>(
          Connection{v1::FeedService::NewStub(channel), std::move(options)})) {}

FeedIterator FeedClient::Changes(const FeedOptions& feed) const {
  v1::StreamFeedRequest request;
  request.set_follow(feed.follow);
  v1::FeedQuery& query = *request.mutable_query();
  query.set_project(connection_->options.project);
  query.set_consumer(feed.consumer);
  query.set_cursor(feed.cursor);
  query.mutable_tables()->Add(feed.tables.begin(), feed.tables.end());
  query.set_page_size(feed.page_size);
  return FeedIterator(std::make_unique<FeedIterator::Stream>(*this, std::move(request)));
}

absl::Status FeedClient::Commit(const std::string& consumer, const std::string& cursor) const {
  v1::CommitFeedRequest request;
  request.set_consumer(consumer);
  request.set_cursor(cursor);
  return connection_->Unary(&FeedStub::CommitFeed, request).status();
}

absl::StatusOr<v1::FeedStatus> FeedClient::ListConsumers() const {
  ASSIGN_OR_RETURN(const auto reply,
                   connection_->Unary(&FeedStub::ListConsumers, v1::ListConsumersRequest()));
  return reply.feed();
}

absl::Status FeedClient::DropConsumer(const std::string& consumer) const {
  v1::DropConsumerRequest request;
  request.set_consumer(consumer);
  return connection_->Unary(&FeedStub::DropConsumer, request).status();
}

}  // namespace coldshard
