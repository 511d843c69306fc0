#include "coldshard/v1/store_rescue.grpc.pb.h"
#include "server/config/names.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/id_lists.h"
#include "server/rpc/services.h"
#include "server/rpc/storage_node.h"
#include "storage/root/root_rescue.h"
#include "storage/shard/shard_rescue.h"

namespace coldshard {
namespace {

void FillCredentials(const Credentials& credentials, v1::StoreCredentials& out) {
  out.set_store_id(credentials.store_id);
  out.set_newest_migration(Raw(credentials.newest_migration));
  out.set_highest_migration(Raw(credentials.highest_migration));
}

void FillHolding(const Holding& holding, v1::StoreHolding& out) {
  out.set_generation(Raw(holding.generation));
  out.set_standing(static_cast<int32_t>(holding.standing));
  out.set_key(holding.key.bytes());
  out.set_hash(holding.stats.hash);
  out.set_rows(holding.stats.rows);
  out.set_bytes(holding.stats.bytes);
  out.set_stored_bytes(holding.stats.stored_bytes);
  out.set_copy(Raw(holding.copy));
  out.set_rows_in_root(holding.rows_in_root);
}

class StoreRescueService final : public v1::StoreRescueService::Service {
 public:
  explicit StoreRescueService(StorageNode& node) : node_(node) {}

  grpc::Status FindShards(grpc::ServerContext* context, const v1::FindShardsRequest* /*request*/,
                          v1::FindShardsResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const std::vector<FoundShard> files, FindShardFiles(node_.shards_folder()));
      for (const auto& [name, store_id] : files) {
        if (IsValidName(name.project) && IsValidName(name.shard) && !node_.IsElsewhere(name)) {
          v1::ShardOnDisk& out = *response->add_shards();
          out.set_project(name.project);
          out.set_shard(name.shard);
          out.set_store_id(AsProtoString(store_id));
        }
      }
      return absl::OkStatus();
    });
  }

  grpc::Status IdentifyStore(grpc::ServerContext* context, const v1::IdentifyStoreRequest* request,
                             v1::IdentifyStoreResponse* response) override {
    return OnStore(context, request->store(), [&](Rescue& store, const Binding&) {
      ASSIGN_OR_RETURN(const Credentials credentials, store.Identify());
      FillCredentials(credentials, *response->mutable_credentials());
      return absl::OkStatus();
    });
  }

  grpc::Status AdoptStore(grpc::ServerContext* context, const v1::AdoptStoreRequest* request,
                          v1::AdoptStoreResponse* response) override {
    return OnStore(context, request->store(), [&](Rescue& store, const Binding& binding) {
      ASSIGN_OR_RETURN(const Credentials credentials, store.Adopt(binding));
      FillCredentials(credentials, *response->mutable_credentials());
      return absl::OkStatus();
    });
  }

  grpc::Status ListHoldings(grpc::ServerContext* context, const v1::ListHoldingsRequest* request,
                            v1::ListHoldingsResponse* response) override {
    return OnStore(context, request->store(), [&](Rescue& store, const Binding& binding) {
      ASSIGN_OR_RETURN(const std::vector<Holding> holdings,
                       store.List(binding, Generation{request->after_generation()},
                                  Generation{request->last_generation()}, request->limit()));
      for (const Holding& holding : holdings) {
        FillHolding(holding, *response->add_holdings());
      }
      return absl::OkStatus();
    });
  }

  grpc::Status VerifyHolding(grpc::ServerContext* context, const v1::VerifyHoldingRequest* request,
                             v1::VerifyHoldingResponse* /*response*/) override {
    return OnStore(context, request->store(), [&](Rescue& store, const Binding& binding) {
      return store.Verify(binding, CopyId{request->copy()});
    });
  }

  grpc::Status Settle(grpc::ServerContext* context, const v1::SettleRequest* request,
                      v1::SettleResponse* response) override {
    return OnStore(context, request->store(), [&](Rescue& store, const Binding& binding) {
      ASSIGN_OR_RETURN(
          const int64_t revision,
          store.Settle(binding, {AsIds<CopyId>(request->live_copies()),
                                 AsIds<CopyId>(request->superseded_copies()),
                                 AsIds<Generation>(request->forgotten_generations())}));
      response->set_revision(revision);
      return absl::OkStatus();
    });
  }

  grpc::Status Snapshot(grpc::ServerContext* context, const v1::SnapshotRequest* request,
                        grpc::ServerWriter<v1::SnapshotResponse>* writer) override {
    return OnStore(context, request->store(), [&](Rescue& store, const Binding& binding) {
      return store.Snapshot(binding, [&](std::string_view bytes) {
        v1::SnapshotResponse piece;
        piece.set_data(std::string(bytes));
        return Send(writer, piece);
      });
    });
  }

 private:
  grpc::Status OnStore(grpc::ServerContext* context, const v1::StoreRef& store,
                       absl::FunctionRef<absl::Status(Rescue&, const Binding&)> body) {
    return Handle(context, [&] {
      if (store.shard().empty()) {
        ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node_.FindRoot(store));
        return body(*MakeRootRescue(root->file, node_.scratch_folder()), BindingOf(store));
      }
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalShard> shard, node_.FindShard(store));
      return body(*MakeShardRescue(shard->file, shard->index, node_.scratch_folder()),
                  BindingOf(store));
    });
  }

  StorageNode& node_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStoreRescueService(StorageNode& node) {
  return std::make_unique<StoreRescueService>(node);
}

}  // namespace coldshard
