#include "client/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "client/call.h"
#include "client/retries.h"
#include "client/tls.h"
#include "client/write_batcher.h"
#include "coldshard/v1/search.grpc.pb.h"
#include "coldshard/v1/sessions.grpc.pb.h"

namespace coldshard {

using SessionStub = v1::SessionService::Stub;

namespace {

grpc::ChannelArguments ClientSettings() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC's own delays grow to two minutes, which would outlast the retries after a restart.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return arguments;
}

}  // namespace

std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), ClientSettings());
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(const std::string& address,
                                                       const TlsFiles& tls) {
  RETURN_IF_ERROR(ReadTlsFiles(tls).status());
  return grpc::CreateCustomChannel(address, MutualChannelCredentials(tls), ClientSettings());
}

v1::Value IntegerValue(int64_t number) {
  v1::Value value;
  value.set_integer(number);
  return value;
}

v1::Value RealValue(double number) {
  v1::Value value;
  value.set_real(number);
  return value;
}

v1::Value TextValue(std::string_view text) {
  v1::Value value;
  SetText(text, value);
  return value;
}

v1::Value BlobValue(std::string_view bytes) {
  v1::Value value;
  value.set_blob(bytes.data(), bytes.size());
  return value;
}

v1::SessionKey KeyOf(const std::vector<std::string>& words) {
  v1::SessionKey key;
  for (const std::string& word : words) {
    *key.add_values() = TextValue(word);
  }
  return key;
}

struct Client::Connection {
  std::unique_ptr<SessionStub> stub;
  std::unique_ptr<v1::SearchService::Stub> search_stub;
  ClientOptions options;
  std::unique_ptr<WriteBatcher> batcher = std::make_unique<WriteBatcher>();

  template <typename Request>
  Request RequestFor(const v1::SessionKey& key) const {
    Request request;
    request.set_project(options.project);
    *request.mutable_key() = key;
    return request;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Unary(grpc::Status (SessionStub::*method)(grpc::ClientContext*,
                                                                     const Request&, Response*),
                                 const Request& request) const {
    return CallWithRetries(options, *stub, method, request);
  }
};

class RowIterator::Stream {
 public:
  Stream(std::shared_ptr<const Client::Connection> connection, v1::StreamRowsRequest request)
      : connection_(std::move(connection)),
        request_(std::move(request)),
        retries_(connection_->options, connection_->options.stream_timeout) {}

  bool Next() {
    ++index_;
    while (!ended_ && index_ >= page().rows_size()) {
      Fetch();
    }
    return !ended_;
  }

  const v1::RowPage& page() const { return response_.page(); }
  const v1::Row& row() const { return page().rows(index_); }
  const absl::Status& status() const { return status_; }

 private:
  // Reads the next page, or else ends this attempt.
  void Fetch() {
    if (reader_ == nullptr) {
      call_.emplace(connection_->options.stop, retries_.deadline());
      reader_ = connection_->stub->StreamRows(call_->context(), request_);
    }
    index_ = 0;
    if (reader_->Read(&response_)) {
      request_.set_resume_token(response_.resume_token());
      retries_.NoteProgress();
      return;
    }
    response_.Clear();
    const absl::Status outcome = call_->Outcome(reader_->Finish());
    reader_.reset();
    if (!retries_.BackOff(outcome)) {
      ended_ = true;
      status_ = outcome;
    }
  }

  std::shared_ptr<const Client::Connection> connection_;
  v1::StreamRowsRequest request_;
  Retries retries_;
  std::optional<Call> call_;
  std::unique_ptr<grpc::ClientReader<v1::StreamRowsResponse>> reader_;
  v1::StreamRowsResponse response_;
  int index_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

RowIterator::RowIterator(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}
RowIterator::RowIterator(RowIterator&& other) noexcept = default;
RowIterator& RowIterator::operator=(RowIterator&& other) noexcept = default;
RowIterator::~RowIterator() = default;

bool RowIterator::Next() { return stream_->Next(); }
const absl::Status& RowIterator::status() const { return stream_->status(); }
const std::string& RowIterator::table() const { return stream_->page().table(); }
const v1::Row& RowIterator::row() const { return stream_->row(); }

const google::protobuf::RepeatedPtrField<std::string>& RowIterator::columns() const {
  return stream_->page().columns();
}

const v1::Value* RowIterator::Find(std::string_view column) const {
  for (int i = 0; i < columns().size(); ++i) {
    if (SameName(columns()[i], column)) {
      return &row().values(i);
    }
  }
  return nullptr;
}

Client::Client(const std::shared_ptr<grpc::Channel>& channel, ClientOptions options)
    : connection_(std::make_shared<const Connection>(
          Connection{v1::SessionService::NewStub(channel), v1::SearchService::NewStub(channel),
                     std::move(options)})) {}

absl::StatusOr<v1::LocateResponse> Client::Locate(const v1::SessionKey& key) const {
  return connection_->Unary(&SessionStub::Locate, connection_->RequestFor<v1::LocateRequest>(key));
}

absl::StatusOr<v1::ListSessionsResponse> Client::ListSessions(int page_size,
                                                              const std::string& page_token) const {
  v1::ListSessionsRequest request;
  request.set_project(connection_->options.project);
  request.set_page_size(page_size);
  request.set_page_token(page_token);
  return connection_->Unary(&SessionStub::ListSessions, request);
}

absl::StatusOr<v1::ReadRowsResponse> Client::ReadRows(const v1::SessionKey& key,
                                                      const ReadOptions& read, int page_size,
                                                      const std::string& page_token) const {
  auto request = connection_->RequestFor<v1::ReadRowsRequest>(key);
  request.set_table(read.table);
  request.set_newest_first(read.newest_first);
  request.set_page_size(page_size);
  request.set_page_token(page_token);
  return connection_->Unary(&SessionStub::ReadRows, request);
}

RowIterator Client::Rows(const v1::SessionKey& key, const ReadOptions& read) const {
  auto request = connection_->RequestFor<v1::StreamRowsRequest>(key);
  request.set_table(read.table);
  request.set_newest_first(read.newest_first);
  return RowIterator(std::make_unique<RowIterator::Stream>(connection_, std::move(request)));
}

absl::StatusOr<v1::SearchResponse> Client::Search(const std::string& query,
                                                  const SearchOptions& search, int page_size,
                                                  const std::string& page_token) const {
  v1::SearchRequest request;
  request.set_project(connection_->options.project);
  request.set_query(query);
  if (search.session) {
    *request.mutable_session() = *search.session;
  }
  request.set_page_size(page_size);
  request.set_page_token(page_token);
  request.set_allow_partial(search.allow_partial);
  request.set_mark_before(search.mark_before);
  request.set_mark_after(search.mark_after);
  return CallWithRetries(connection_->options, *connection_->search_stub,
                         &v1::SearchService::Stub::Search, request);
}

absl::StatusOr<v1::WriteResponse> Client::Write(const v1::SessionKey& key,
                                                std::vector<v1::Mutation> mutations,
                                                const std::string& request_id) const {
  auto request = connection_->RequestFor<v1::WriteRequest>(key);
  request.set_request_id(request_id.empty() ? RandomId() : request_id);
  for (v1::Mutation& mutation : mutations) {
    *request.add_mutations() = std::move(mutation);
  }
  const ClientOptions& options = connection_->options;
  const absl::Time began = absl::Now();
  const auto alone = [&] {
    return CallWithRetries(options, *connection_->stub, &SessionStub::Write, request, began);
  };
  const auto together = [&](v1::WriteBatchRequest& batch) {
    batch.set_project(options.project);
    Call call(options.stop, began + options.timeout);
    v1::WriteBatchResponse reply;
    const grpc::Status status = connection_->stub->WriteBatch(call.context(), batch, &reply);
    return status.ok() ? std::move(reply) : v1::WriteBatchResponse();
  };
  return connection_->batcher->Write(request, alone, together);
}

absl::Status Client::DeleteSession(const v1::SessionKey& key, const std::string& request_id) const {
  auto request = connection_->RequestFor<v1::DeleteSessionRequest>(key);
  request.set_request_id(request_id.empty() ? RandomId() : request_id);
  return connection_->Unary(&SessionStub::DeleteSession, request).status();
}

absl::Status Client::Export(
    const std::optional<v1::SessionKey>& key,
    const std::function<absl::Status(const v1::ExportResponse&)>& sink) const {
  const ClientOptions& options = connection_->options;
  auto request = connection_->RequestFor<v1::ExportRequest>(key.value_or(v1::SessionKey()));
  if (!key) {
    request.set_all(true);
  }
  Retries retries(options, options.stream_timeout);
  while (true) {
    Call call(options.stop, retries.deadline());
    call.SayWhy(options.reason);
    const auto reader = connection_->stub->Export(call.context(), request);
    bool started = false;
    for (v1::ExportResponse piece; reader->Read(&piece); started = true) {
      RETURN_IF_ERROR(sink(piece));
    }
    absl::Status outcome = call.Outcome(reader->Finish());
    if (started || !retries.BackOff(outcome)) {
      return outcome;
    }
  }
}

}  // namespace coldshard
