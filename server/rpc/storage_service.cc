#include <utility>

#include "absl/time/clock.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/root_feed_calls.h"
#include "server/rpc/root_sessions.h"
#include "server/rpc/services.h"
#include "server/rpc/storage_node.h"

namespace coldshard {
namespace {

// Small chunks share a message up to this size.
constexpr size_t kMessageBytes = 256 * kKiB;

constexpr absl::Duration kReportInterval = absl::Milliseconds(100);

class StorageService final : public v1::StorageService::Service {
 public:
  explicit StorageService(StorageNode& node) : node_(node) {}

  grpc::Status Describe(grpc::ServerContext* context,
                        const v1::StorageServiceDescribeRequest* request,
                        v1::StorageServiceDescribeResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const auto store, node_.FindStore(request->store()));
      ASSIGN_OR_RETURN(const StoreInfo info, store->Describe(BindingOf(request->store())));
      ToProto(info, *response->mutable_description());
      return absl::OkStatus();
    });
  }

  grpc::Status Claim(grpc::ServerContext* context, const v1::StorageServiceClaimRequest* request,
                     v1::StorageServiceClaimResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const auto store, node_.FindStore(request->store()));
      ASSIGN_OR_RETURN(const StoreInfo info, store->Claim(request->store().journal_id()));
      ToProto(info, *response->mutable_description());
      return absl::OkStatus();
    });
  }

  grpc::Status Inspect(grpc::ServerContext* context,
                       const v1::StorageServiceInspectRequest* request,
                       grpc::ServerWriter<v1::StorageServiceInspectResponse>* writer) override {
    return ServeStep(context, &Store::Inspect, request->step(), writer);
  }

  grpc::Status Prepare(grpc::ServerContext* context,
                       const v1::StorageServicePrepareRequest* request,
                       grpc::ServerWriter<v1::StorageServicePrepareResponse>* writer) override {
    return ServeStep(context, &Store::Prepare, request->step(), writer);
  }

  grpc::Status Copy(grpc::ServerContext* context, const v1::StorageServiceCopyRequest* request,
                    grpc::ServerWriter<v1::StorageServiceCopyResponse>* writer) override {
    return ServeStep(context, &Store::Copy, request->step(), writer);
  }

  grpc::Status Hash(grpc::ServerContext* context, const v1::StorageServiceHashRequest* request,
                    grpc::ServerWriter<v1::StorageServiceHashResponse>* writer) override {
    return ServeStep(context, &Store::Hash, request->step(), writer);
  }

  grpc::Status Seal(grpc::ServerContext* context, const v1::StorageServiceSealRequest* request,
                    grpc::ServerWriter<v1::StorageServiceSealResponse>* writer) override {
    return ServeStep(context, &Store::Seal, request->step(), writer);
  }

  grpc::Status Finalize(grpc::ServerContext* context,
                        const v1::StorageServiceFinalizeRequest* request,
                        grpc::ServerWriter<v1::StorageServiceFinalizeResponse>* writer) override {
    return ServeStep(context, &Store::Finalize, request->step(), writer);
  }

  grpc::Status Activate(grpc::ServerContext* context,
                        const v1::StorageServiceActivateRequest* request,
                        grpc::ServerWriter<v1::StorageServiceActivateResponse>* writer) override {
    return ServeStep(context, &Store::Activate, request->step(), writer);
  }

  grpc::Status Purge(grpc::ServerContext* context, const v1::StorageServicePurgeRequest* request,
                     grpc::ServerWriter<v1::StorageServicePurgeResponse>* writer) override {
    return ServeStep(context, &Store::Purge, request->step(), writer);
  }

  grpc::Status Abandon(grpc::ServerContext* context,
                       const v1::StorageServiceAbandonRequest* request,
                       grpc::ServerWriter<v1::StorageServiceAbandonResponse>* writer) override {
    return ServeStep(context, &Store::Abandon, request->step(), writer);
  }

  grpc::Status Verify(grpc::ServerContext* context, const v1::StorageServiceVerifyRequest* request,
                      grpc::ServerWriter<v1::StorageServiceVerifyResponse>* writer) override {
    return ServeStep(context, &Store::Verify, request->step(), writer);
  }

  grpc::Status Fetch(grpc::ServerContext* context, const v1::StorageServiceFetchRequest* request,
                     grpc::ServerWriter<v1::StorageServiceFetchResponse>* writer) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const auto store, node_.FindStore(request->store()));
      std::vector<Wanted> wanted;
      for (const v1::ChunkRange& range : request->ranges()) {
        wanted.push_back(FromProto(range));
      }
      v1::StorageServiceFetchResponse message;
      size_t bytes = 0;
      RETURN_IF_ERROR(store->Fetch(wanted, [&](Piece piece) {
        bytes += piece.layout.size() + piece.chunk.data.size();
        ToProto(piece, *message.add_pieces());
        if (bytes < kMessageBytes) {
          return absl::OkStatus();
        }
        bytes = 0;
        return Send(writer, std::exchange(message, {}));
      }));
      return Send(writer, message);
    });
  }

  grpc::Status Resolve(grpc::ServerContext* context,
                       const v1::StorageServiceResolveRequest* request,
                       v1::StorageServiceResolveResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const SessionKey key, root.Resolve(binding, SessionKey(request->key())));
      response->set_key(key.bytes());
      return absl::OkStatus();
    });
  }

  grpc::Status Survey(grpc::ServerContext* context, const v1::StorageServiceSurveyRequest* request,
                      v1::StorageServiceSurveyResponse* response) override {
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

  grpc::Status Weigh(grpc::ServerContext* context, const v1::StorageServiceWeighRequest* request,
                     v1::StorageServiceWeighResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      const auto finished_by_ms =
          request->has_finished_by_ms() ? std::optional(request->finished_by_ms()) : std::nullopt;
      ASSIGN_OR_RETURN(const Candidate candidate,
                       root.Weigh(binding, SessionKey(request->key()), finished_by_ms));
      ToProto(candidate, *response->mutable_candidate());
      return absl::OkStatus();
    });
  }

  grpc::Status Audit(grpc::ServerContext* context, const v1::StorageServiceAuditRequest* request,
                     v1::StorageServiceAuditResponse* response) override {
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

  grpc::Status Check(grpc::ServerContext* context, const v1::StorageServiceCheckRequest* request,
                     v1::StorageServiceCheckResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const Checkup checkup, root.Check(binding));
      for (const Finding& finding : checkup.findings) {
        ToProto(finding, *response->add_findings());
      }
      response->set_bytes_per_row(checkup.bytes_per_row);
      return absl::OkStatus();
    });
  }

  grpc::Status Tidy(grpc::ServerContext* context, const v1::StorageServiceTidyRequest* request,
                    v1::StorageServiceTidyResponse* /*response*/) override {
    return OnRoot(context, request->store(),
                  [&](Root& root, const Binding& binding) { return root.Tidy(binding); });
  }

  grpc::Status ReadFeed(grpc::ServerContext* context,
                        const v1::StorageServiceReadFeedRequest* request,
                        v1::StorageServiceReadFeedResponse* response) override {
    return Handle(context, [&] { return Answer(node_, *request, *response); });
  }

  grpc::Status InspectFeed(grpc::ServerContext* context,
                           const v1::StorageServiceInspectFeedRequest* request,
                           v1::StorageServiceInspectFeedResponse* response) override {
    return Handle(context, [&] { return Answer(node_, *request, *response); });
  }

  grpc::Status TendFeed(grpc::ServerContext* context,
                        const v1::StorageServiceTendFeedRequest* request,
                        v1::StorageServiceTendFeedResponse* /*response*/) override {
    return Handle(context, [&] { return Answer(node_, *request); });
  }

  grpc::Status AnnounceRehomes(grpc::ServerContext* context,
                               const v1::StorageServiceAnnounceRehomesRequest* request,
                               v1::StorageServiceAnnounceRehomesResponse* /*response*/) override {
    return Handle(context, [&] { return Answer(node_, *request); });
  }

  grpc::Status Compact(grpc::ServerContext* context,
                       const v1::StorageServiceCompactRequest* request,
                       v1::StorageServiceCompactResponse* response) override {
    return OnRoot(context, request->store(), [&](Root& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const Compaction compaction, root.Compact(binding, request->dry_run()));
      ToProto(compaction, *response);
      return absl::OkStatus();
    });
  }

  grpc::Status Detach(grpc::ServerContext* context, const v1::StorageServiceDetachRequest* request,
                      v1::StorageServiceDetachResponse* /*response*/) override {
    return OnRoot(context, request->store(),
                  [&](Root& root, const Binding& binding) { return root.Detach(binding); });
  }

  grpc::Status Close(grpc::ServerContext* /*context*/,
                     const v1::StorageServiceCloseRequest* request,
                     v1::StorageServiceCloseResponse* /*response*/) override {
    node_.Close(request->store().project());
    return grpc::Status::OK;
  }

  grpc::Status ReadRows(grpc::ServerContext* context,
                        const v1::StorageServiceReadRowsRequest* request,
                        v1::StorageServiceReadRowsResponse* response) override {
    return Handle(context, [&] { return coldshard::ReadRows(node_, *request, *response); });
  }

  grpc::Status ListSessions(grpc::ServerContext* context,
                            const v1::StorageServiceListSessionsRequest* request,
                            v1::StorageServiceListSessionsResponse* response) override {
    return Handle(context, [&] {
      return coldshard::ListSessions(node_, *request, *response->mutable_page());
    });
  }

  grpc::Status Write(grpc::ServerContext* context, const v1::StorageServiceWriteRequest* request,
                     v1::StorageServiceWriteResponse* response) override {
    return Handle(context, [&] {
      return WriteSession(
          node_, *request, [&] { return context->IsCancelled(); }, *response);
    });
  }

  grpc::Status Export(grpc::ServerContext* context, const v1::StorageServiceExportRequest* request,
                      grpc::ServerWriter<v1::StorageServiceExportResponse>* writer) override {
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

  template <typename Response>
  grpc::Status ServeStep(grpc::ServerContext* context, Store::Step step,
                         const v1::StepRequest& request, grpc::ServerWriter<Response>* writer) {
    return Handle(context, [&] {
      return RunStep(step, request, [&](const v1::StepReply& reply) {
        Response response;
        *response.mutable_reply() = reply;
        return Send(writer, response);
      });
    });
  }

  absl::Status RunStep(Store::Step step, const v1::StepRequest& request,
                       absl::FunctionRef<absl::Status(const v1::StepReply&)> send) {
    ASSIGN_OR_RETURN(const auto store, node_.FindStore(request.store()));
    ASSIGN_OR_RETURN(const auto peer, node_.FindPeer(request.store(), request.peer_shard()));
    Batch batch{.binding = BindingOf(request.store()),
                .side = request.is_target() ? Side::kTarget : Side::kSource,
                .peer = peer.get()};
    for (const v1::StoreMove& move : request.moves()) {
      batch.moves.push_back(FromProto(move));
    }
    v1::StepReply reply;
    absl::Time reported_at = absl::Now();
    // Reporting is also how a step finds out that its caller has gone.
    const absl::StatusOr<BatchResult> result =
        (*store.*step)(batch, [&](int64_t rows, int64_t bytes) {
          reply.set_rows(reply.rows() + rows);
          reply.set_bytes(reply.bytes() + bytes);
          if (absl::Now() - reported_at < kReportInterval) {
            return absl::OkStatus();
          }
          reported_at = absl::Now();
          return send(std::exchange(reply, {}));
        });
    if (result.ok()) {
      ToProto(*result, reply);
    }
    // Also after a failure: an attempt that made progress does not count towards poisoning.
    const absl::Status sent = send(reply);
    return result.ok() ? sent : result.status();
  }

  StorageNode& node_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStorageService(StorageNode& node) {
  return std::make_unique<StorageService>(node);
}

}  // namespace coldshard
