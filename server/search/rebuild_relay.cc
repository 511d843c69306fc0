#include "server/search/rebuild_relay.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/async.h"
#include "coldshard/v1/search_storage.grpc.pb.h"
#include "server/log.h"
#include "server/rpc/calls.h"
#include "server/rpc/handler.h"
#include "server/rpc/index_status.h"

namespace coldshard {
namespace {

using RebuildWriter = grpc::ServerWriter<v1::RebuildIndexResponse>;

// Each takes one core, and holds a batch in memory.
constexpr size_t kShardsRebuiltAtOnce = 2;

absl::Status CheckRebuild(const v1::RebuildIndexRequest& request) {
  if (std::min({request.take_over_epoch(), request.max_duration_ms(), request.batch_rows()}) < 0) {
    return Error(Reason::kBadRequest, "an epoch, a duration or a batch size cannot be negative");
  }
  if (request.take_over_epoch() != 0 && request.shard().empty()) {
    return Error(Reason::kBadRequest, "an epoch is one shard's", "name it with --shard");
  }
  if (request.roll_back() && request.start_over()) {
    return Error(Reason::kBadRequest, "a rollback cannot start over", "give one or the other");
  }
  return absl::OkStatus();
}

class RebuildRelay {
 public:
  RebuildRelay(grpc::ServerContext& caller, const ServedProject& served, RebuildWriter* writer)
      : caller_(caller), served_(served), writer_(writer) {}

  absl::Status Run(v1::RebuildIndexRequest rebuild, const std::vector<std::string>& shards) {
    const absl::Time deadline = absl::Now() + absl::Milliseconds(rebuild.max_duration_ms());
    std::deque<std::future<absl::StatusOr<Result>>> running;
    absl::Status status;
    for (auto next = shards.begin(); (status.ok() && next != shards.end()) || !running.empty();) {
      if (!status.ok() || next == shards.end() || running.size() == kShardsRebuiltAtOnce) {
        status.Update(Report(running.front().get()));
        running.pop_front();
        continue;
      }
      rebuild.set_shard(*next++);
      if (rebuild.max_duration_ms() > 0) {
        rebuild.set_max_duration_ms(
            std::max<int64_t>(1, absl::ToInt64Milliseconds(deadline - absl::Now())));
      }
      running.push_back(Async([this, rebuild] { return RebuildShard(rebuild); }));
    }
    return status;
  }

 private:
  using Result = std::optional<v1::RebuildProgress>;  // Nothing for a shard that has no file.

  absl::StatusOr<Result> RebuildShard(const v1::RebuildIndexRequest& rebuild) {
    v1::RebuildShardRequest request;
    *request.mutable_rebuild() = rebuild;
    ASSIGN_OR_RETURN(const auto channel,
                     AddressStore(served_, rebuild.shard(), *request.mutable_store()));
    if (request.store().store_id().empty()) {
      return Result();
    }
    const auto context = grpc::ClientContext::FromServerContext(caller_);
    const auto stub = v1::SearchStorageService::NewStub(channel);
    v1::RebuildIndexResponse last;
    const absl::Status status = ReadStream(*context, *stub->RebuildShard(context.get(), request),
                                           [&](const v1::RebuildShardResponse& reply) {
                                             *last.mutable_progress() = reply.progress();
                                             last.mutable_progress()->set_shard(rebuild.shard());
                                             return Pass(last);
                                           });
    v1::RebuildProgress result = last.progress();
    result.set_shard(rebuild.shard());
    if (!status.ok()) {
      ToProto(status, *result.mutable_failure());
      Log(LogLevel::kWarning, "rebuild_failed",
          {{"project", served_.project->name()},
           {"shard", rebuild.shard()},
           {"error", MessageOf(status)}});
    }
    return Result(std::move(result));
  }

  absl::Status Report(const absl::StatusOr<Result>& result) {
    if (!result.ok() || !result->has_value()) {
      return result.status();
    }
    v1::RebuildIndexResponse response;
    *response.mutable_result() = **result;
    return Pass(response);
  }

  absl::Status Pass(const v1::RebuildIndexResponse& response) {
    const absl::MutexLock lock(&mutex_);
    return Send(writer_, response);
  }

  grpc::ServerContext& caller_;
  const ServedProject& served_;
  absl::Mutex mutex_;
  RebuildWriter* const writer_;  // One thread at a time, under `mutex_`.
};

}  // namespace

absl::Status RelayRebuild(grpc::ServerContext& caller, const ServedProject& served,
                          const v1::RebuildIndexRequest& request, RebuildWriter* writer) {
  RETURN_IF_ERROR(CheckRebuild(request));
  ASSIGN_OR_RETURN(const auto shards, ShardNames(*served.project, request.shard()));
  return RebuildRelay(caller, served, writer).Run(request, shards);
}

}  // namespace coldshard
