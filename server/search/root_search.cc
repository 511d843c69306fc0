#include "server/search/root_search.h"

#include <grpcpp/channel.h>

#include "absl/time/clock.h"
#include "coldshard/v1/search_storage.grpc.pb.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/index_status.h"
#include "server/search/convert.h"

namespace coldshard {
namespace {

absl::StatusOr<ShardMatches> AskShard(const StoreEndpoint& endpoint, const v1::StoreRef& shard,
                                      const MatchRequest& wanted, const IndexMark& since) {
  v1::FindMatchesRequest request;
  *request.mutable_store() = shard;
  ToProto(wanted, request);
  ToProto(since, *request.mutable_since());
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + kShardPatience));
  v1::FindMatchesResponse response;
  RETURN_IF_ERROR(FromGrpc(v1::SearchStorageService::NewStub(endpoint.channel)
                               ->FindMatches(&context, request, &response),
                           context));
  return FromProto(response);
}

SearchedShard Reach(StorageNode& node, const v1::StoreRef& shard) {
  if (const auto here = node.FindShard(shard); here.ok()) {
    return {shard.shard(), [index = (*here)->index, binding = BindingOf(shard)](
                               const MatchRequest& wanted, const IndexMark& since) {
              return FindInShard(*index, binding, wanted, since);
            }};
  }
  return {shard.shard(),
          [shard, endpoint = node.FindEndpoint(shard, shard.shard())](
              const MatchRequest& wanted, const IndexMark& since) -> absl::StatusOr<ShardMatches> {
            RETURN_IF_ERROR(endpoint.status());
            return AskShard(*endpoint, shard, wanted, since);
          }};
}

}  // namespace

absl::Status SearchFromRoot(StorageNode& node, const grpc::ServerContext& caller,
                            const v1::SearchRootRequest& request, v1::SearchResponse& page) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  ASSIGN_OR_RETURN(const SearchRequest search, FromProto(request.search()));
  SearchedStores stores{.file = *root->file,
                        .archive = root->archive,
                        .memory = root->search,
                        .binding = BindingOf(request.store()),
                        .shard_patience = kShardPatience,
                        .snapshot_patience = root->file->options().lock_time};
  for (const v1::StoreRef& shard : request.shards()) {
    stores.shards.push_back(Reach(node, shard));
  }
  ASSIGN_OR_RETURN(const SearchResult result, Search(stores, search, [&](int64_t, int64_t) {
                     return caller.IsCancelled() ? CallerHasGone() : absl::OkStatus();
                   }));
  ToProto(result, page);
  return absl::OkStatus();
}

}  // namespace coldshard
