#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/root_feed_calls.h"
#include "server/rpc/root_sessions.h"
#include "server/rpc/services.h"
#include "server/rpc/storage_node.h"

namespace coldshard {
namespace {

class RootService final : public v1::RootService::Service {
 public:
  explicit RootService(StorageNode& node) : node_(node) {}

  grpc::Status Resolve(grpc::ServerContext* context, const v1::RootServiceResolveRequest* request,
                       v1::RootServiceResolveResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const SessionKey key, root.Resolve(binding, SessionKey(request->key())));
      response->set_key(key.bytes());
      return absl::OkStatus();
    });
  }

  grpc::Status Survey(grpc::ServerContext* context, const v1::RootServiceSurveyRequest* request,
                      v1::RootServiceSurveyResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const SurveyPage page,
                       root.Survey(binding, {request->finished_by_ms(),
                                             SessionKey(request->after()), request->limit()}));
      for (const Candidate& candidate : page.candidates) {
        ToProto(candidate, *response->add_candidates());
      }
      response->set_next(page.next.bytes());
      return absl::OkStatus();
    });
  }

  grpc::Status Weigh(grpc::ServerContext* context, const v1::RootServiceWeighRequest* request,
                     v1::RootServiceWeighResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      const auto finished_by_ms =
          request->has_finished_by_ms() ? std::optional(request->finished_by_ms()) : std::nullopt;
      ASSIGN_OR_RETURN(const Candidate candidate,
                       root.Weigh(binding, SessionKey(request->key()), finished_by_ms));
      ToProto(candidate, *response->mutable_candidate());
      return absl::OkStatus();
    });
  }

  grpc::Status Audit(grpc::ServerContext* context, const v1::RootServiceAuditRequest* request,
                     v1::RootServiceAuditResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(
          const AuditPage page,
          root.Audit(binding, Generation{request->after_generation()}, request->limit()));
      for (const SessionKey& key : page.to_restore) {
        response->add_keys(key.bytes());
      }
      response->set_next_generation(Raw(page.next));
      return absl::OkStatus();
    });
  }

  grpc::Status Check(grpc::ServerContext* context, const v1::RootServiceCheckRequest* request,
                     v1::RootServiceCheckResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const Checkup checkup, root.Check(binding));
      for (const Finding& finding : checkup.findings) {
        ToProto(finding, *response->add_findings());
      }
      response->set_bytes_per_row(checkup.bytes_per_row);
      return absl::OkStatus();
    });
  }

  grpc::Status Tidy(grpc::ServerContext* context, const v1::RootServiceTidyRequest* request,
                    v1::RootServiceTidyResponse* /*response*/) override {
    return OnRoot(context, request->store(),
                  [&](Root& root, const Binding& binding) { return root.Tidy(binding); });
  }

  grpc::Status ReadFeed(grpc::ServerContext* context, const v1::RootServiceReadFeedRequest* request,
                        v1::RootServiceReadFeedResponse* response) override {
    return Handle(context, [&] { return Answer(node_, *request, *response); });
  }

  grpc::Status InspectFeed(grpc::ServerContext* context,
                           const v1::RootServiceInspectFeedRequest* request,
                           v1::RootServiceInspectFeedResponse* response) override {
    return Handle(context, [&] { return Answer(node_, *request, *response); });
  }

  grpc::Status TendFeed(grpc::ServerContext* context, const v1::RootServiceTendFeedRequest* request,
                        v1::RootServiceTendFeedResponse* /*response*/) override {
    return Handle(context, [&] { return Answer(node_, *request); });
  }

  grpc::Status AnnounceRehomes(grpc::ServerContext* context,
                               const v1::RootServiceAnnounceRehomesRequest* request,
                               v1::RootServiceAnnounceRehomesResponse* /*response*/) override {
    return Handle(context, [&] { return Answer(node_, *request); });
  }

  grpc::Status Compact(grpc::ServerContext* context, const v1::RootServiceCompactRequest* request,
                       v1::RootServiceCompactResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const Compaction compaction, root.Compact(binding, request->dry_run()));
      ToProto(compaction, *response);
      return absl::OkStatus();
    });
  }

  grpc::Status Detach(grpc::ServerContext* context, const v1::RootServiceDetachRequest* request,
                      v1::RootServiceDetachResponse* /*response*/) override {
    return OnRoot(context, request->store(),
                  [&](Root& root, const Binding& binding) { return root.Detach(binding); });
  }

  grpc::Status Close(grpc::ServerContext* /*context*/, const v1::RootServiceCloseRequest* request,
                     v1::RootServiceCloseResponse* /*response*/) override {
    node_.Close(request->store().project());
    return grpc::Status::OK;
  }

  grpc::Status ReadRows(grpc::ServerContext* context, const v1::RootServiceReadRowsRequest* request,
                        v1::RootServiceReadRowsResponse* response) override {
    return Handle(context, [&] { return coldshard::ReadRows(node_, *request, *response); });
  }

  grpc::Status ListSessions(grpc::ServerContext* context,
                            const v1::RootServiceListSessionsRequest* request,
                            v1::RootServiceListSessionsResponse* response) override {
    return Handle(context, [&] {
      return coldshard::ListSessions(node_, *request, *response->mutable_page());
    });
  }

  grpc::Status Write(grpc::ServerContext* context, const v1::RootServiceWriteRequest* request,
                     v1::RootServiceWriteResponse* response) override {
    return Handle(context, [&] {
      return WriteSession(
          node_, *request, [&] { return context->IsCancelled(); }, *response);
    });
  }

  grpc::Status WriteBatch(grpc::ServerContext* context,
                          const v1::RootServiceWriteBatchRequest* request,
                          v1::RootServiceWriteBatchResponse* response) override {
    return Handle(context, [&] {
      return WriteSessions(
          node_, *request, [&] { return context->IsCancelled(); }, *response->mutable_result());
    });
  }

  grpc::Status Export(grpc::ServerContext* context, const v1::RootServiceExportRequest* request,
                      grpc::ServerWriter<v1::RootServiceExportResponse>* writer) override {
    return Handle(context, [&] {
      return coldshard::Export(
          node_, *request, [&] { return context->IsCancelled(); },
          [&](const auto& piece) { return Send(writer, piece); });
    });
  }

 private:
  grpc::Status OnRoot(grpc::ServerContext* context, const v1::StoreRef& store,
                      absl::FunctionRef<absl::Status(Root&, const Binding&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node_.FindRoot(store));
      return body(*root->store, BindingOf(store));
    });
  }

  StorageNode& node_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRootService(StorageNode& node) {
  return std::make_unique<RootService>(node);
}

}  // namespace coldshard
