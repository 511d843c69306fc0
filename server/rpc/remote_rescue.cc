#include "server/rpc/remote_rescue.h"

#include <grpcpp/channel.h>

#include <utility>

#include "coldshard/v1/store_rescue.grpc.pb.h"
#include "server/rpc/calls.h"
#include "server/rpc/id_lists.h"

namespace coldshard {
namespace {

using RescueStub = v1::StoreRescueService::Stub;

Credentials CredentialsOf(const v1::StoreCredentials& credentials) {
  return {credentials.store_id(), MigrationId{credentials.newest_migration()},
          MigrationId{credentials.highest_migration()}};
}

class RemoteRescue final : public Rescue {
 public:
  explicit RemoteRescue(StoreEndpoint endpoint) : endpoint_(std::move(endpoint)) {}

  absl::StatusOr<Credentials> Identify() override {
    v1::IdentifyStoreRequest request;
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &RescueStub::IdentifyStore, {}, request));
    return CredentialsOf(reply.credentials());
  }

  absl::StatusOr<Credentials> Adopt(const Binding& binding) override {
    v1::AdoptStoreRequest request;
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &RescueStub::AdoptStore, binding, request));
    return CredentialsOf(reply.credentials());
  }

  absl::StatusOr<std::vector<Holding>> List(const Binding& binding, Generation after,
                                            Generation last, int64_t limit) override {
    v1::ListHoldingsRequest request;
    request.set_after_generation(Raw(after));
    request.set_last_generation(Raw(last));
    request.set_limit(limit);
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &RescueStub::ListHoldings, binding, request));
    std::vector<Holding> holdings;
    for (const v1::StoreHolding& each : reply.holdings()) {
      holdings.push_back({Generation{each.generation()},
                          static_cast<Standing>(each.standing()),
                          SessionKey(each.key()),
                          {each.hash(), each.rows(), each.bytes(), each.stored_bytes()},
                          CopyId{each.copy()},
                          each.rows_in_root()});
    }
    return holdings;
  }

  absl::Status Verify(const Binding& binding, CopyId copy) override {
    v1::VerifyHoldingRequest request;
    request.set_copy(Raw(copy));
    return CallStore(endpoint_, &RescueStub::VerifyHolding, binding, request).status();
  }

  absl::StatusOr<int64_t> Settle(const Binding& binding, const Settlement& settlement) override {
    v1::SettleRequest request;
    AddIds(settlement.live, request.mutable_live_copies());
    AddIds(settlement.superseded, request.mutable_superseded_copies());
    AddIds(settlement.forgotten, request.mutable_forgotten_generations());
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RescueStub::Settle, binding, request));
    return reply.revision();
  }

  absl::Status Snapshot(const Binding& binding, const ByteSink& sink) override {
    v1::SnapshotRequest request;
    endpoint_.Address(binding, *request.mutable_store());
    RescueStub stub(endpoint_.channel);
    grpc::ClientContext context;
    return ReadStream(context, *stub.Snapshot(&context, request),
                      [&](const v1::SnapshotResponse& piece) { return sink(piece.data()); });
  }

 private:
  const StoreEndpoint endpoint_;
};

absl::StatusOr<std::vector<FoundShard>> FindShardsOn(const std::shared_ptr<grpc::Channel>& node) {
  grpc::ClientContext context;
  v1::FindShardsResponse reply;
  RETURN_IF_ERROR(FromGrpc(RescueStub(node).FindShards(&context, {}, &reply), context));
  std::vector<FoundShard> found;
  for (const v1::ShardOnDisk& file : reply.shards()) {
    found.push_back({{file.project(), file.shard()}, file.store_id()});
  }
  return found;
}

}  // namespace

Grounds GroundsOf(const ServedProject& served, Topology& topology) {
  Grounds grounds{served.project, std::make_shared<RemoteRescue>(served.root), {""}};
  for (const NodeConfig& node : topology.config().nodes) {
    grounds.nodes.push_back(node.name);
  }
  for (const ShardConfig& shard : topology.config().shards) {
    grounds.listed_shards[shard.name] = shard.node;
  }
  grounds.find_shards = [&topology](const std::string& node) {
    return FindShardsOn(topology.ChannelTo(node));
  };
  grounds.shard = [&topology, served, listed = grounds.listed_shards](
                      const std::string& shard,
                      const std::string& node) -> absl::StatusOr<std::shared_ptr<Rescue>> {
    if (!listed.contains(shard)) {
      RETURN_IF_ERROR(topology.LearnShard(served.project->name(), shard, node));
    }
    ASSIGN_OR_RETURN(StoreEndpoint endpoint, served.endpoint(shard));
    return std::make_shared<RemoteRescue>(std::move(endpoint));
  };
  return grounds;
}

}  // namespace coldshard
