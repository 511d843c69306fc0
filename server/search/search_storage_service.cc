#include "coldshard/v1/search_storage.grpc.pb.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/storage_node.h"
#include "server/search/convert.h"
#include "server/search/root_search.h"
#include "server/search/services.h"

namespace coldshard {
namespace {

class SearchStorageService final : public v1::SearchStorageService::Service {
 public:
  explicit SearchStorageService(StorageNode& node) : node_(node) {}

  grpc::Status SearchRoot(grpc::ServerContext* context, const v1::SearchRootRequest* request,
                          v1::SearchRootResponse* response) override {
    return Handle(context, [&] {
      return SearchFromRoot(node_, *context, *request, *response->mutable_page());
    });
  }

  grpc::Status FindMatches(grpc::ServerContext* context, const v1::FindMatchesRequest* request,
                           v1::FindMatchesResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalShard> shard, node_.FindShard(request->store()));
      ASSIGN_OR_RETURN(const ShardMatches found,
                       FindInShard(*shard->index, BindingOf(request->store()), FromProto(*request),
                                   FromProto(request->since())));
      ToProto(found, *response);
      return absl::OkStatus();
    });
  }

  grpc::Status RebuildShard(grpc::ServerContext* context, const v1::RebuildShardRequest* request,
                            grpc::ServerWriter<v1::RebuildShardResponse>* writer) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalShard> shard, node_.FindShard(request->store()));
      RETURN_IF_ERROR(shard->store->Describe(BindingOf(request->store())).status());
      const auto send = [&](const RebuildProgress& progress) {
        v1::RebuildShardResponse response;
        ToProto(progress, *response.mutable_progress());
        return Send(writer, response);
      };
      ASSIGN_OR_RETURN(const RebuildProgress result,
                       RebuildIndex(*shard->index, FromProto(request->rebuild()), send));
      return send(result);
    });
  }

  grpc::Status DescribeIndex(grpc::ServerContext* context, const v1::DescribeIndexRequest* request,
                             v1::DescribeIndexResponse* response) override {
    return Handle(context, [&] {
      const v1::StoreRef& store = request->store();
      ASSIGN_OR_RETURN(const std::shared_ptr<LocalShard> shard, node_.FindShard(store));
      ASSIGN_OR_RETURN(const IndexReport report,
                       ReportOnIndex(*shard->index, store.shard(), BindingOf(store)));
      ToProto(report, *response->mutable_status());
      return absl::OkStatus();
    });
  }

 private:
  StorageNode& node_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSearchStorageService(StorageNode& node) {
  return std::make_unique<SearchStorageService>(node);
}

}  // namespace coldshard
