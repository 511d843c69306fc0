#include "tests/simulation/remote.h"

#include <fmt/core.h>

#include <utility>

namespace coldshard::simulation {
namespace {

// Calls `method` of the node's `service`.
template <typename Node, typename Service, typename Method, typename... Arguments>
auto Send(Host<Node>& host, const char* name, std::unique_ptr<Service> Node::*service,
          Method method, const Arguments&... arguments) {
  return host.Call(name,
                   [=](Node& node, bool) { return (*(node.*service).*method)(arguments...); });
}

#define COLDSHARD_SEND(service, method, ...) \
  Send(host_, #method, &Node::service, &decltype(Node::service)::element_type::method, __VA_ARGS__)

absl::Status Unwatched(int64_t /*rows*/, int64_t /*bytes*/) { return absl::OkStatus(); }

template <typename Interface, typename Node>
class RemoteStore : public Interface {
 public:
  RemoteStore(World& world, Host<Node>& host, const std::string& shard)
      : host_(host), world_(world), name_{world.spec().name, shard} {}

  const StoreName& name() const override { return name_; }
  absl::StatusOr<StoreInfo> Describe(const Binding& binding) override {
    return COLDSHARD_SEND(store, Describe, binding);
  }
  absl::StatusOr<StoreInfo> Claim(const std::string& journal_id) override {
    return COLDSHARD_SEND(store, Claim, journal_id);
  }

#define COLDSHARD_STEP(step)                                                                \
  absl::StatusOr<BatchResult> step(const Batch& batch, const Progress& progress) override { \
    return WithBug(#step, &Store::step, batch, progress);                                   \
  }
  COLDSHARD_STEP(Inspect)
  COLDSHARD_STEP(Prepare)
  COLDSHARD_STEP(Copy)
  COLDSHARD_STEP(Hash)
  COLDSHARD_STEP(Seal)
  COLDSHARD_STEP(Finalize)
  COLDSHARD_STEP(Activate)
  COLDSHARD_STEP(Purge)
  COLDSHARD_STEP(Abandon)
  COLDSHARD_STEP(Verify)
#undef COLDSHARD_STEP

  absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) override {
    return host_.Call(
        "Fetch", [wanted, &sink, &host = host_, caller = CurrentProcess()](Node& node, bool heard) {
          return node.store->Fetch(wanted, [&](Piece piece) {
            return heard ? host.Deliver(caller, [&] { return sink(std::move(piece)); })
                         : absl::OkStatus();
          });
        });
  }

 protected:
  Host<Node>& host_;
  World& world_;

 private:
  absl::StatusOr<BatchResult> WithBug(const std::string& method, Store::Step step,
                                      const Batch& batch, const Progress& progress) {
    const Bug bug = world_.chaos().bug();
    if (bug == Bug::kAbandonTargetFirst && method == "Abandon" && batch.side == Side::kSource) {
      const std::string& target = batch.peer->name().shard;
      world_.AnyCoordinator()
          .Run([&](Coordinator& coordinator) {
            return coordinator.project().Call(target, step, {{}, batch.moves, Side::kTarget, this},
                                              Unwatched);
          })
          .IgnoreError();
    }
    absl::StatusOr<BatchResult> result = Run(method, step, batch, progress);
    if (bug == Bug::kTimeoutMeansSuccess && absl::IsDeadlineExceeded(result.status())) {
      return BatchResult{std::vector<Outcome>(batch.moves.size())};
    }
    return result;
  }

  absl::StatusOr<BatchResult> Run(std::string method, Store::Step step, Batch batch,
                                  const Progress& progress) {
    for (const Move& move : batch.moves) {
      method += fmt::format(" {}.{}", Raw(move.lease.migration), Raw(move.lease.epoch));
    }
    // The store has a connection of its own to its peer, which outlives the caller's.
    const std::shared_ptr<Store> peer =
        batch.peer == nullptr ? nullptr : ConnectToStore(world_, batch.peer->name().shard);
    batch.peer = peer.get();
    return host_.Call(method, [step, batch, peer, &progress, &host = host_, &chaos = world_.chaos(),
                               caller = CurrentProcess()](Node& node, bool heard) {
      auto result = (*node.store.*step)(batch, [&](int64_t rows, int64_t bytes) {
        return heard && rows > 0 ? host.Deliver(caller, [&] { return progress(rows, bytes); })
                                 : absl::OkStatus();
      });
      for (size_t i = 0; result.ok() && i < batch.moves.size(); ++i) {
        if (Is(result->outcomes[i].status, Reason::kStaleEpoch)) {
          chaos.Count("a store refused a stale epoch");
        }
      }
      return result;
    });
  }

  const StoreName name_;
};

class RemoteRoot final : public RemoteStore<Root, RootNode> {
  using Node = RootNode;

 public:
  explicit RemoteRoot(World& world) : RemoteStore(world, world.root(), "") {}

  absl::StatusOr<SessionKey> Resolve(const Binding& binding, const SessionKey& key) override {
    return COLDSHARD_SEND(store, Resolve, binding, key);
  }
  absl::StatusOr<SurveyPage> Survey(const Binding& binding, const SurveyRequest& request) override {
    ASSIGN_OR_RETURN(SurveyPage page, COLDSHARD_SEND(store, Survey, binding, request));
    for (Candidate& candidate : page.candidates) {
      candidate.rows += world_.phantom_rows();
    }
    return page;
  }
  absl::StatusOr<AuditPage> Audit(const Binding& binding, Generation after,
                                  int64_t limit) override {
    return COLDSHARD_SEND(store, Audit, binding, after, limit);
  }
  absl::StatusOr<Candidate> Weigh(const Binding& binding, const SessionKey& key,
                                  std::optional<int64_t> finished_by_ms) override {
    return COLDSHARD_SEND(store, Weigh, binding, key, finished_by_ms);
  }
  absl::StatusOr<Checkup> Check(const Binding& binding) override {
    return COLDSHARD_SEND(store, Check, binding);
  }
  absl::Status Tidy(const Binding& binding) override {
    return COLDSHARD_SEND(store, Tidy, binding);
  }
  absl::StatusOr<Compaction> Compact(const Binding& binding, bool dry_run) override {
    return COLDSHARD_SEND(store, Compact, binding, dry_run);
  }
  absl::Status Detach(const Binding& binding) override {
    return COLDSHARD_SEND(store, Detach, binding);
  }
};

class RemoteFeed final : public RootFeed {
  using Node = RootNode;

 public:
  explicit RemoteFeed(Host<Node>& host) : host_(host) {}

  absl::StatusOr<FeedInfo> Inspect(const Binding& binding,
                                   const std::vector<std::string>& cursors) override {
    return COLDSHARD_SEND(feed, Inspect, binding, cursors);
  }
  absl::Status Tend(const Binding& binding, const std::vector<std::string>& cursors) override {
    return COLDSHARD_SEND(feed, Tend, binding, cursors);
  }
  absl::Status AnnounceRehomes(const Binding& binding, const std::vector<Move>& moves) override {
    return COLDSHARD_SEND(feed, AnnounceRehomes, binding, moves);
  }

 private:
  Host<Node>& host_;
};

class RemoteRootUpkeep final : public RootUpkeep {
  using Node = RootNode;

 public:
  explicit RemoteRootUpkeep(Host<Node>& host) : host_(host) {}

  absl::StatusOr<DeletedPage> ListDeleted(const Binding& binding, int64_t deleted_by_ms,
                                          Generation after, int64_t limit) override {
    return COLDSHARD_SEND(upkeep, ListDeleted, binding, deleted_by_ms, after, limit);
  }
  absl::StatusOr<DeletedPage> Recheck(const Binding& binding, Generation after,
                                      int64_t limit) override {
    return COLDSHARD_SEND(upkeep, Recheck, binding, after, limit);
  }
  absl::StatusOr<std::vector<Generation>> FindMarked(
      const Binding& binding, const std::vector<Generation>& generations) override {
    return COLDSHARD_SEND(upkeep, FindMarked, binding, generations);
  }
  absl::StatusOr<std::vector<SessionKey>> Identify(const Binding& binding,
                                                   const SessionKey& key) override {
    return COLDSHARD_SEND(upkeep, Identify, binding, key);
  }
  absl::StatusOr<std::vector<SessionKey>> FindEqual(
      const Binding& binding, const SessionKey& key,
      const std::vector<SessionKey>& others) override {
    return COLDSHARD_SEND(upkeep, FindEqual, binding, key, others);
  }
  absl::StatusOr<int64_t> Erase(const Binding& binding, const SessionKey& key) override {
    return COLDSHARD_SEND(upkeep, Erase, binding, key);
  }

 private:
  Host<Node>& host_;
};

class RemoteShardUpkeep final : public ShardUpkeep {
  using Node = ShardNode;

 public:
  explicit RemoteShardUpkeep(Host<Node>& host) : host_(host) {}

  absl::StatusOr<std::vector<Spare>> ListSpares(const Binding& binding, CopyId after,
                                                int64_t limit) override {
    return COLDSHARD_SEND(upkeep, ListSpares, binding, after, limit);
  }
  absl::StatusOr<Dropped> Drop(const Binding& binding, const std::vector<CopyId>& copies,
                               int64_t superseded_by_ms) override {
    return COLDSHARD_SEND(upkeep, Drop, binding, copies, superseded_by_ms);
  }
  absl::StatusOr<Dropped> Erase(const Binding& binding, const SessionKey& key,
                                CopyId newest) override {
    return COLDSHARD_SEND(upkeep, Erase, binding, key, newest);
  }
  absl::Status Wipe(const Binding& binding) override {
    return COLDSHARD_SEND(upkeep, Wipe, binding);
  }

 private:
  Host<Node>& host_;
};

#undef COLDSHARD_SEND

}  // namespace

std::shared_ptr<Store> ConnectToStore(World& world, const std::string& shard) {
  if (shard.empty()) {
    return ConnectToRoot(world);
  }
  return std::make_shared<RemoteStore<Store, ShardNode>>(world, world.shard(shard), shard);
}

std::shared_ptr<Root> ConnectToRoot(World& world) { return std::make_shared<RemoteRoot>(world); }

std::shared_ptr<RootFeed> ConnectToFeed(World& world) {
  return std::make_shared<RemoteFeed>(world.root());
}

std::shared_ptr<RootUpkeep> ConnectToRootUpkeep(World& world) {
  return std::make_shared<RemoteRootUpkeep>(world.root());
}

std::shared_ptr<ShardUpkeep> ConnectToShardUpkeep(World& world, const std::string& shard) {
  return std::make_shared<RemoteShardUpkeep>(world.shard(shard));
}

}  // namespace coldshard::simulation
