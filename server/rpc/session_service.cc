#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include <utility>

#include "coldshard/v1/sessions.grpc.pb.h"
#include "server/coordinator/moves.h"
#include "server/rpc/calls.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/projects.h"
#include "server/rpc/root_call.h"
#include "server/rpc/root_sessions.h"
#include "server/rpc/services.h"
#include "storage/codec/token.h"

namespace coldshard {
namespace {

using Stub = v1::RootService::Stub;

// A stream's pages end at their size in bytes long before this.
constexpr int kStreamPageRows = 4096;
constexpr int kMostWritesInBatch = 1000;

// A root in this process leaves them unparsed.
bool HasRows(const v1::RowPage& page) {
  return !page.rows().empty() || !v1::RowPage::GetReflection()->GetUnknownFields(page).empty();
}

// One call of a caller's, passed on to the root with its deadline and cancellation.
class Relay {
 public:
  Relay(grpc::ServerContext& context, ServedProject served)
      : context_(context), served_(std::move(served)), project_(*served_.project) {}

  absl::StatusOr<v1::RootServiceListSessionsResponse> List(const v1::ListSessionsRequest& list) {
    v1::RootServiceListSessionsRequest request;
    *request.mutable_list() = list;
    const auto answer = [](StorageNode& node, const auto& asked, auto& reply) {
      return ListSessions(node, asked, *reply.mutable_page());
    };
    return CallRoot(context_, served_, &Stub::ListSessions, answer, request);
  }

  absl::StatusOr<v1::RootServiceReadRowsResponse> Read(const v1::ReadRowsRequest& read) {
    v1::RootServiceReadRowsRequest request;
    *request.mutable_read() = read;
    if (project_.shards().size() > 1) {
      ASSIGN_OR_RETURN(const std::optional<Location> location,
                       project_.Locate(FromProto(read.key())));
      request.set_likely_shard(location ? location->shard : "");
    }
    return CallRoot(context_, served_, &Stub::ReadRows, ReadRows, request);
  }

  absl::Status Stream(const v1::StreamRowsRequest& stream,
                      grpc::ServerWriter<v1::StreamRowsResponse>* writer) {
    const SessionKey key = FromProto(stream.key());
    const Tuple scope{Value::Blob(key.bytes()), Value::Text(stream.table()),
                      Value::Integer(stream.newest_first() ? 1 : 0)};
    ASSIGN_OR_RETURN(const Tuple position, OpenToken(scope, stream.resume_token(), 3));
    v1::ReadRowsRequest read;
    *read.mutable_key() = stream.key();
    read.set_table(stream.table());
    read.set_newest_first(stream.newest_first());
    read.set_page_size(kStreamPageRows);
    bool ended = false;
    if (const std::vector<Value> values = position.values(); !values.empty()) {
      read.set_table(std::string(values[0].bytes));
      read.set_page_token(std::string(values[1].bytes));
      ended = values[2].integer != 0;
    }
    while (!ended) {
      ASSIGN_OR_RETURN(v1::RootServiceReadRowsResponse reply, Read(read));
      const bool table_ended = reply.page().next_page_token().empty();
      ended = table_ended && (reply.next_table().empty() || !stream.table().empty());
      read.set_table(table_ended ? reply.next_table() : reply.page().page().table());
      read.set_page_token(reply.page().next_page_token());
      v1::StreamRowsResponse response;
      response.mutable_page()->Swap(reply.mutable_page()->mutable_page());
      response.set_resume_token(
          MakeToken(scope, {Value::Text(read.table()), Value::Text(read.page_token()),
                            Value::Integer(ended ? 1 : 0)}));
      RETURN_IF_ERROR(HasRows(response.page()) ? Send(writer, response) : absl::OkStatus());
    }
    return absl::OkStatus();
  }

  absl::Status Locate(const SessionKey& given, v1::LocateResponse& response) {
    ASSIGN_OR_RETURN(const SessionKey key, project_.Resolve(given));
    ASSIGN_OR_RETURN(const std::optional<Location> location, project_.Locate(key));
    ASSIGN_OR_RETURN(const std::optional<Migration> open,
                     project_.context().migrations.FindOpen(project_.name(), key));
    ToProto(key, *response.mutable_key());
    response.set_tier(location ? v1::TIER_ARCHIVE : v1::TIER_ROOT);
    if (location) {
      response.set_shard(location->shard);
      response.set_generation(Raw(location->generation));
      response.set_rows(location->stats.rows);
    }
    response.set_migration_id(open ? Raw(open->id) : 0);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::WriteResponse> Write(v1::RootServiceWriteRequest& request) {
    // It can be archived again between its restore and the write, but hardly time after time.
    constexpr int kMostRestores = 8;
    const IsCancelled cancelled = [this] { return context_.IsCancelled(); };
    const auto answer = [&](StorageNode& node, const auto& asked, auto& reply) {
      return WriteSession(node, asked, cancelled, reply);
    };
    for (int restores = 0; restores < kMostRestores; ++restores) {
      ASSIGN_OR_RETURN(const auto reply,
                       CallRoot(context_, served_, &Stub::Write, answer, request));
      if (reply.archived_as().empty()) {
        return reply.result();
      }
      RETURN_IF_ERROR(project_.Describe("").status());
      Job job({.cancelled = cancelled});
      RETURN_IF_ERROR(
          Restore(project_, job, SessionKey(reply.archived_as()), ConflictPolicy::kRefuse));
    }
    return Error(Reason::kBusy, "the session is archived again as soon as it is restored",
                 "try again");
  }

  absl::StatusOr<v1::RootServiceWriteBatchResponse> WriteEach(const v1::WriteBatchRequest& batch) {
    if (batch.writes_size() > kMostWritesInBatch) {
      return Error(Reason::kLimitExceeded,
                   fmt::format("a batch takes at most {} writes", kMostWritesInBatch));
    }
    for (const v1::WriteRequest& write : batch.writes()) {
      if (!write.project().empty() && write.project() != project_.name()) {
        return Error(Reason::kBadRequest, "a write names another project than its batch does");
      }
    }
    v1::RootServiceWriteBatchRequest request;
    *request.mutable_batch() = batch;
    const auto answer = [&](StorageNode& node, const auto& asked, auto& reply) {
      return WriteSessions(
          node, asked, [this] { return context_.IsCancelled(); }, *reply.mutable_result());
    };
    return CallRoot(context_, served_, &Stub::WriteBatch, answer, request);
  }

  absl::Status Export(const v1::ExportRequest& scope,
                      grpc::ServerWriter<v1::ExportResponse>* writer) {
    v1::RootServiceExportRequest request;
    *request.mutable_export_request() = scope;
    RETURN_IF_ERROR(project_.Describe("").status());
    ASSIGN_OR_RETURN(const Binding binding, project_.binding());
    served_.root.Address(binding, *request.mutable_store());
    const auto context = grpc::ClientContext::FromServerContext(context_);
    return ReadStream(
        *context, *Stub(served_.root.channel).Export(context.get(), request),
        [&](const v1::RootServiceExportResponse& reply) { return Send(writer, reply.piece()); });
  }

 private:
  grpc::ServerContext& context_;
  const ServedProject served_;
  Project& project_;
};

class SessionService final : public v1::SessionService::Service {
 public:
  explicit SessionService(Projects& projects) : projects_(projects) {}

  grpc::Status ReadRows(grpc::ServerContext* context, const v1::ReadRowsRequest* request,
                        v1::ReadRowsResponse* response) override {
    return WithRelay(context, request->project(), [&](Relay& relay) {
      if (request->table().empty()) {
        return Error(Reason::kBadRequest, "a read names no table",
                     "name one, or use StreamRows for them all");
      }
      ASSIGN_OR_RETURN(auto reply, relay.Read(*request));
      response->Swap(reply.mutable_page());
      return absl::OkStatus();
    });
  }

  grpc::Status StreamRows(grpc::ServerContext* context, const v1::StreamRowsRequest* request,
                          grpc::ServerWriter<v1::StreamRowsResponse>* writer) override {
    return WithRelay(context, request->project(),
                     [&](Relay& relay) { return relay.Stream(*request, writer); });
  }

  grpc::Status ListSessions(grpc::ServerContext* context, const v1::ListSessionsRequest* request,
                            v1::ListSessionsResponse* response) override {
    return WithRelay(context, request->project(), [&](Relay& relay) {
      ASSIGN_OR_RETURN(auto reply, relay.List(*request));
      response->Swap(reply.mutable_page());
      return absl::OkStatus();
    });
  }

  grpc::Status Locate(grpc::ServerContext* context, const v1::LocateRequest* request,
                      v1::LocateResponse* response) override {
    return WithRelay(context, request->project(), [&](Relay& relay) {
      return relay.Locate(FromProto(request->key()), *response);
    });
  }

  grpc::Status Write(grpc::ServerContext* context, const v1::WriteRequest* request,
                     v1::WriteResponse* response) override {
    return WithRelay(context, request->project(), [&](Relay& relay) {
      v1::RootServiceWriteRequest write;
      *write.mutable_write() = *request;
      ASSIGN_OR_RETURN(*response, relay.Write(write));
      return absl::OkStatus();
    });
  }

  grpc::Status WriteBatch(grpc::ServerContext* context, const v1::WriteBatchRequest* request,
                          v1::WriteBatchResponse* response) override {
    return WithRelay(context, request->project(), [&](Relay& relay) {
      ASSIGN_OR_RETURN(auto reply, relay.WriteEach(*request));
      response->Swap(reply.mutable_result());
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteSession(grpc::ServerContext* context, const v1::DeleteSessionRequest* request,
                             v1::DeleteSessionResponse* /*response*/) override {
    return WithRelay(context, request->project(), [&](Relay& relay) {
      v1::RootServiceWriteRequest write;
      *write.mutable_write()->mutable_key() = request->key();
      write.mutable_write()->set_request_id(request->request_id());
      write.set_delete_session(true);
      return relay.Write(write).status();
    });
  }

  grpc::Status Export(grpc::ServerContext* context, const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return WithRelay(context, request->project(),
                     [&](Relay& relay) { return relay.Export(*request, writer); });
  }

 private:
  grpc::Status WithRelay(grpc::ServerContext* context, const std::string& project,
                         absl::FunctionRef<absl::Status(Relay&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(ServedProject served, projects_.Find(project));
      Relay relay(*context, std::move(served));
      return body(relay);
    });
  }

  Projects& projects_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSessionService(Projects& projects) {
  return std::make_unique<SessionService>(projects);
}

}  // namespace coldshard
