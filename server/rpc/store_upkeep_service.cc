#include "coldshard/v1/store_upkeep.grpc.pb.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/id_lists.h"
#include "server/rpc/services.h"
#include "server/rpc/storage_node.h"
#include "storage/root/root_upkeep.h"
#include "storage/shard/shard_upkeep.h"

namespace coldshard {
namespace {

void FillPage(const DeletedPage& page, v1::DeletedSessions& out) {
  for (const Generation generation : page.generations) {
    out.add_generations(Raw(generation));
  }
  out.set_checked(page.checked);
  out.set_next_generation(Raw(page.next));
}

template <typename Response>
void FillDropped(const Dropped& dropped, Response& out) {
  out.set_copies(dropped.copies);
  out.set_stored_bytes(dropped.stored_bytes);
}

class StoreUpkeepService final : public v1::StoreUpkeepService::Service {
 public:
  explicit StoreUpkeepService(StorageNode& node) : node_(node) {}

  grpc::Status ListDeleted(grpc::ServerContext* context, const v1::ListDeletedRequest* request,
                           v1::ListDeletedResponse* response) override {
    return OnRoot(context, request->store(), [&](RootUpkeep& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const DeletedPage page,
                       root.ListDeleted(binding, request->deleted_by_ms(),
                                        Generation{request->after_generation()}, request->limit()));
      FillPage(page, *response->mutable_page());
      return absl::OkStatus();
    });
  }

  grpc::Status Recheck(grpc::ServerContext* context, const v1::RecheckRequest* request,
                       v1::RecheckResponse* response) override {
    return OnRoot(context, request->store(), [&](RootUpkeep& root, const Binding& binding) {
      ASSIGN_OR_RETURN(
          const DeletedPage page,
          root.Recheck(binding, Generation{request->after_generation()}, request->limit()));
      FillPage(page, *response->mutable_page());
      return absl::OkStatus();
    });
  }

  grpc::Status FindMarked(grpc::ServerContext* context, const v1::FindMarkedRequest* request,
                          v1::FindMarkedResponse* response) override {
    return OnRoot(context, request->store(), [&](RootUpkeep& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const std::vector<Generation> marked,
                       root.FindMarked(binding, AsIds<Generation>(request->generations())));
      for (const Generation generation : marked) {
        response->add_generations(Raw(generation));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Identify(grpc::ServerContext* context, const v1::IdentifyRequest* request,
                        v1::IdentifyResponse* response) override {
    return OnRoot(context, request->store(), [&](RootUpkeep& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const std::vector<SessionKey> keys,
                       root.Identify(binding, SessionKey(request->key())));
      for (const SessionKey& key : keys) {
        response->add_keys(key.bytes());
      }
      return absl::OkStatus();
    });
  }

  grpc::Status FindEqual(grpc::ServerContext* context, const v1::FindEqualRequest* request,
                         v1::FindEqualResponse* response) override {
    return OnRoot(context, request->store(), [&](RootUpkeep& root, const Binding& binding) {
      const std::vector<SessionKey> others(request->others().begin(), request->others().end());
      ASSIGN_OR_RETURN(const std::vector<SessionKey> keys,
                       root.FindEqual(binding, SessionKey(request->key()), others));
      for (const SessionKey& key : keys) {
        response->add_keys(key.bytes());
      }
      return absl::OkStatus();
    });
  }

  grpc::Status EraseRows(grpc::ServerContext* context, const v1::EraseRowsRequest* request,
                         v1::EraseRowsResponse* response) override {
    return OnRoot(context, request->store(), [&](RootUpkeep& root, const Binding& binding) {
      ASSIGN_OR_RETURN(const int64_t rows, root.Erase(binding, SessionKey(request->key())));
      response->set_rows(rows);
      return absl::OkStatus();
    });
  }

  grpc::Status ListSpares(grpc::ServerContext* context, const v1::ListSparesRequest* request,
                          v1::ListSparesResponse* response) override {
    return OnShard(context, request->store(), [&](ShardUpkeep& shard, const Binding& binding) {
      ASSIGN_OR_RETURN(const std::vector<Spare> spares,
                       shard.ListSpares(binding, CopyId{request->after_copy()}, request->limit()));
      for (const Spare& spare : spares) {
        v1::SpareCopy& out = *response->add_spares();
        out.set_id(Raw(spare.id));
        out.set_key(spare.key.bytes());
        out.set_generation(Raw(spare.generation));
        out.set_state(static_cast<int32_t>(spare.state));
        out.set_superseded_at_ms(spare.superseded_at_ms);
        out.set_stored_bytes(spare.stored_bytes);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status DropCopies(grpc::ServerContext* context, const v1::DropCopiesRequest* request,
                          v1::DropCopiesResponse* response) override {
    return OnShard(context, request->store(), [&](ShardUpkeep& shard, const Binding& binding) {
      ASSIGN_OR_RETURN(const Dropped dropped, shard.Drop(binding, AsIds<CopyId>(request->copies()),
                                                         request->superseded_by_ms()));
      FillDropped(dropped, *response);
      return absl::OkStatus();
    });
  }

  grpc::Status EraseCopies(grpc::ServerContext* context, const v1::EraseCopiesRequest* request,
                           v1::EraseCopiesResponse* response) override {
    return OnShard(context, request->store(), [&](ShardUpkeep& shard, const Binding& binding) {
      ASSIGN_OR_RETURN(const Dropped dropped, shard.Erase(binding, SessionKey(request->key()),
                                                          CopyId{request->newest_copy()}));
      FillDropped(dropped, *response);
      return absl::OkStatus();
    });
  }

  grpc::Status Wipe(grpc::ServerContext* context, const v1::WipeRequest* request,
                    v1::WipeResponse* /*response*/) override {
    return OnShard(context, request->store(),
                   [&](ShardUpkeep& shard, const Binding& binding) { return shard.Wipe(binding); });
  }

 private:
  grpc::Status OnRoot(grpc::ServerContext* context, const v1::StoreRef& store,
                      absl::FunctionRef<absl::Status(RootUpkeep&, const Binding&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node_.FindRoot(store));
      return body(*MakeRootUpkeep(root->file), BindingOf(store));
    });
  }

  grpc::Status OnShard(grpc::ServerContext* context, const v1::StoreRef& store,
                       absl::FunctionRef<absl::Status(ShardUpkeep&, const Binding&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalShard> shard, node_.FindShard(store));
      return body(*MakeShardUpkeep(shard->file, shard->index), BindingOf(store));
    });
  }

  StorageNode& node_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStoreUpkeepService(StorageNode& node) {
  return std::make_unique<StoreUpkeepService>(node);
}

}  // namespace coldshard
