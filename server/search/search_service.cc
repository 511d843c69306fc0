#include <grpcpp/channel.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "coldshard/v1/search.grpc.pb.h"
#include "coldshard/v1/search_storage.grpc.pb.h"
#include "server/log.h"
#include "server/rpc/calls.h"
#include "server/rpc/handler.h"
#include "server/rpc/index_status.h"
#include "server/search/root_search.h"
#include "server/search/search_metrics.h"
#include "server/search/services.h"

namespace coldshard {
namespace {

using RebuildWriter = grpc::ServerWriter<v1::RebuildIndexResponse>;

absl::Status RelaySearch(grpc::ServerContext& caller, const ServedProject& served,
                         const v1::SearchRequest& search, v1::SearchResponse& page) {
  v1::SearchRootRequest request;
  *request.mutable_search() = search;
  ASSIGN_OR_RETURN(std::vector<std::string> stores, ShardNames(*served.project, ""));
  stores.emplace_back();  // The root.
  ASSIGN_OR_RETURN(const auto bindings, served.project->bindings(stores));
  for (const auto& [shard, binding] : bindings) {
    ASSIGN_OR_RETURN(const StoreEndpoint endpoint, served.endpoint(shard));
    endpoint.Address(binding, shard.empty() ? *request.mutable_store() : *request.add_shards());
  }
  if (served.root.here != nullptr) {
    return SearchFromRoot(*served.root.here, caller, request, page);
  }
  const auto context = grpc::ClientContext::FromServerContext(caller);
  v1::SearchRootResponse response;
  RETURN_IF_ERROR(FromGrpc(v1::SearchStorageService::NewStub(served.root.channel)
                               ->SearchRoot(context.get(), request, &response),
                           *context));
  page = std::move(*response.mutable_page());
  return absl::OkStatus();
}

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

// Passes on the shard's progress, and then its result. Fails only if the caller has gone.
absl::Status RelayRebuild(grpc::ServerContext& caller, const ServedProject& served,
                          const v1::RebuildIndexRequest& rebuild, RebuildWriter* writer) {
  v1::RebuildShardRequest request;
  *request.mutable_rebuild() = rebuild;
  ASSIGN_OR_RETURN(const auto channel,
                   AddressStore(served, rebuild.shard(), *request.mutable_store()));
  if (request.store().store_id().empty()) {
    return absl::OkStatus();
  }
  const auto context = grpc::ClientContext::FromServerContext(caller);
  const auto stub = v1::SearchStorageService::NewStub(channel);
  v1::RebuildIndexResponse last;
  const absl::Status status = ReadStream(*context, *stub->RebuildShard(context.get(), request),
                                         [&](const v1::RebuildShardResponse& reply) {
                                           *last.mutable_progress() = reply.progress();
                                           last.mutable_progress()->set_shard(rebuild.shard());
                                           return Send(writer, last);
                                         });
  v1::RebuildIndexResponse response;
  v1::RebuildProgress& result = *response.mutable_result();
  result = last.progress();
  result.set_shard(rebuild.shard());
  if (!status.ok()) {
    ToProto(status, *result.mutable_failure());
    Log(LogLevel::kWarning, "rebuild_failed",
        {{"project", served.project->name()},
         {"shard", rebuild.shard()},
         {"error", MessageOf(status)}});
  }
  return Send(writer, response);
}

class SearchService final : public v1::SearchService::Service {
 public:
  SearchService(Projects& projects, SearchMetrics& metrics)
      : projects_(projects), metrics_(metrics) {}

  grpc::Status Search(grpc::ServerContext* context, const v1::SearchRequest* request,
                      v1::SearchResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      const absl::Time start = absl::Now();
      absl::Status status = RelaySearch(*context, served, *request, *response);
      const auto failed = std::ranges::find_if(response->shards(), &v1::ShardAnswer::has_failure);
      const bool partial = failed != response->shards().end();
      metrics_.CountSearch(served.project->name(), status, partial, absl::Now() - start);
      return partial && !request->allow_partial() ? FromProto(failed->failure()) : status;
    });
  }

  grpc::Status RebuildIndex(grpc::ServerContext* context, const v1::RebuildIndexRequest* request,
                            RebuildWriter* writer) override {
    return Handle(context, [&] {
      RETURN_IF_ERROR(CheckRebuild(*request));
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      ASSIGN_OR_RETURN(const auto shards, ShardNames(*served.project, request->shard()));
      const absl::Time deadline = absl::Now() + absl::Milliseconds(request->max_duration_ms());
      v1::RebuildIndexRequest rebuild = *request;
      for (const std::string& shard : shards) {
        rebuild.set_shard(shard);
        if (request->max_duration_ms() > 0) {
          rebuild.set_max_duration_ms(
              std::max<int64_t>(1, absl::ToInt64Milliseconds(deadline - absl::Now())));
        }
        RETURN_IF_ERROR(RelayRebuild(*context, served, rebuild, writer));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status GetIndexStatus(grpc::ServerContext* context,
                              const v1::GetIndexStatusRequest* request,
                              v1::GetIndexStatusResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      ASSIGN_OR_RETURN(const auto shards, ShardNames(*served.project, request->shard()));
      for (const std::string& shard : shards) {
        *response->add_indexes() = IndexStatusOf(served, shard);
      }
      return absl::OkStatus();
    });
  }

 private:
  Projects& projects_;
  SearchMetrics& metrics_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSearchService(Projects& projects, SearchMetrics& metrics) {
  return std::make_unique<SearchService>(projects, metrics);
}

}  // namespace coldshard
