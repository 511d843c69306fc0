#include <utility>

#include "absl/time/clock.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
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

 private:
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
