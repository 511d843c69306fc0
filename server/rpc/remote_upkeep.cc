#include "server/rpc/remote_upkeep.h"

#include <grpcpp/channel.h>

#include <utility>

#include "coldshard/v1/store_upkeep.grpc.pb.h"
#include "server/rpc/calls.h"
#include "server/rpc/id_lists.h"

namespace coldshard {
namespace {

using UpkeepStub = v1::StoreUpkeepService::Stub;

DeletedPage PageOf(const v1::DeletedSessions& page) {
  return {AsIds<Generation>(page.generations()), page.checked(),
          Generation{page.next_generation()}};
}

class RemoteRootUpkeep final : public RootUpkeep {
 public:
  explicit RemoteRootUpkeep(StoreEndpoint endpoint) : endpoint_(std::move(endpoint)) {}

  absl::StatusOr<DeletedPage> ListDeleted(const Binding& binding, int64_t deleted_by_ms,
                                          Generation after, int64_t limit) override {
    v1::ListDeletedRequest request;
    request.set_deleted_by_ms(deleted_by_ms);
    request.set_after_generation(Raw(after));
    request.set_limit(limit);
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::ListDeleted, binding, request));
    return PageOf(reply.page());
  }

  absl::StatusOr<DeletedPage> Recheck(const Binding& binding, Generation after,
                                      int64_t limit) override {
    v1::RecheckRequest request;
    request.set_after_generation(Raw(after));
    request.set_limit(limit);
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::Recheck, binding, request));
    return PageOf(reply.page());
  }

  absl::StatusOr<std::vector<Generation>> FindMarked(
      const Binding& binding, const std::vector<Generation>& generations) override {
    v1::FindMarkedRequest request;
    AddIds(generations, request.mutable_generations());
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::FindMarked, binding, request));
    return AsIds<Generation>(reply.generations());
  }

  absl::StatusOr<std::vector<SessionKey>> Identify(const Binding& binding,
                                                   const SessionKey& key) override {
    v1::IdentifyRequest request;
    request.set_key(key.bytes());
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::Identify, binding, request));
    return std::vector<SessionKey>(reply.keys().begin(), reply.keys().end());
  }

  absl::StatusOr<std::vector<SessionKey>> FindEqual(
      const Binding& binding, const SessionKey& key,
      const std::vector<SessionKey>& others) override {
    v1::FindEqualRequest request;
    request.set_key(key.bytes());
    for (const SessionKey& other : others) {
      request.add_others(other.bytes());
    }
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::FindEqual, binding, request));
    return std::vector<SessionKey>(reply.keys().begin(), reply.keys().end());
  }

  absl::StatusOr<int64_t> Erase(const Binding& binding, const SessionKey& key) override {
    v1::EraseRowsRequest request;
    request.set_key(key.bytes());
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::EraseRows, binding, request));
    return reply.rows();
  }

 private:
  const StoreEndpoint endpoint_;
};

class RemoteShardUpkeep final : public ShardUpkeep {
 public:
  explicit RemoteShardUpkeep(StoreEndpoint endpoint) : endpoint_(std::move(endpoint)) {}

  absl::StatusOr<std::vector<Spare>> ListSpares(const Binding& binding, CopyId after,
                                                int64_t limit) override {
    v1::ListSparesRequest request;
    request.set_after_copy(Raw(after));
    request.set_limit(limit);
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::ListSpares, binding, request));
    std::vector<Spare> spares;
    for (const v1::SpareCopy& spare : reply.spares()) {
      spares.push_back({CopyId{spare.id()}, SessionKey(spare.key()), Generation{spare.generation()},
                        static_cast<SpareState>(spare.state()), spare.superseded_at_ms(),
                        spare.stored_bytes()});
    }
    return spares;
  }

  absl::StatusOr<Dropped> Drop(const Binding& binding, const std::vector<CopyId>& copies,
                               int64_t superseded_by_ms) override {
    v1::DropCopiesRequest request;
    AddIds(copies, request.mutable_copies());
    request.set_superseded_by_ms(superseded_by_ms);
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::DropCopies, binding, request));
    return Dropped{reply.copies(), reply.stored_bytes()};
  }

  absl::StatusOr<Dropped> Erase(const Binding& binding, const SessionKey& key,
                                CopyId newest) override {
    v1::EraseCopiesRequest request;
    request.set_key(key.bytes());
    request.set_newest_copy(Raw(newest));
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &UpkeepStub::EraseCopies, binding, request));
    return Dropped{reply.copies(), reply.stored_bytes()};
  }

  absl::Status Wipe(const Binding& binding) override {
    v1::WipeRequest request;
    return CallStore(endpoint_, &UpkeepStub::Wipe, binding, request).status();
  }

 private:
  const StoreEndpoint endpoint_;
};

}  // namespace

std::shared_ptr<RootUpkeep> MakeRemoteRootUpkeep(StoreEndpoint endpoint) {
  return std::make_shared<RemoteRootUpkeep>(std::move(endpoint));
}

std::shared_ptr<ShardUpkeep> MakeRemoteShardUpkeep(StoreEndpoint endpoint) {
  return std::make_shared<RemoteShardUpkeep>(std::move(endpoint));
}

}  // namespace coldshard
