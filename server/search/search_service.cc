#include <grpcpp/channel.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "coldshard/v1/search.grpc.pb.h"
#include "coldshard/v1/search_storage.grpc.pb.h"
#include "server/rpc/calls.h"
#include "server/rpc/handler.h"
#include "server/rpc/index_status.h"
#include "server/search/rebuild_relay.h"
#include "server/search/root_search.h"
#include "server/search/search_metrics.h"
#include "server/search/services.h"

namespace coldshard {
namespace {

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
                            grpc::ServerWriter<v1::RebuildIndexResponse>* writer) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      return RelayRebuild(*context, served, *request, writer);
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
