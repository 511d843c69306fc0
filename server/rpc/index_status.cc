#include "server/rpc/index_status.h"

#include <fmt/core.h>
#include <grpcpp/channel.h>

#include "absl/time/clock.h"
#include "base/text.h"
#include "client/call.h"
#include "coldshard/v1/search_storage.grpc.pb.h"

namespace coldshard {

absl::StatusOr<std::shared_ptr<grpc::Channel>> AddressStore(const ServedProject& served,
                                                            const std::string& shard,
                                                            v1::StoreRef& out) {
  ASSIGN_OR_RETURN(const StoreEndpoint endpoint, served.endpoint(shard));
  ASSIGN_OR_RETURN(const Binding binding, served.project->binding(shard));
  endpoint.Address(binding, out);
  return endpoint.channel;
}

absl::StatusOr<std::vector<std::string>> ShardNames(const Project& project,
                                                    const std::string& only) {
  std::vector<std::string> names;
  for (const auto& [name, store] : project.shards()) {
    if (only.empty() || name == only) {
      names.push_back(name);
    }
  }
  if (names.empty() && !only.empty()) {
    return Error(Reason::kBadRequest,
                 fmt::format("the project has no shard {}", Printable(only.substr(0, 200))),
                 "`coldshard status` lists them");
  }
  return names;
}

v1::IndexStatus IndexStatusOf(const ServedProject& served, const std::string& shard) {
  v1::DescribeIndexResponse reply;
  const absl::Status status = [&] {
    v1::DescribeIndexRequest request;
    ASSIGN_OR_RETURN(const auto channel, AddressStore(served, shard, *request.mutable_store()));
    Call call({}, absl::Now() + kShardPatience);
    return call.Outcome(
        v1::SearchStorageService::NewStub(channel)->DescribeIndex(call.context(), request, &reply));
  }();
  v1::IndexStatus& index = *reply.mutable_status();
  index.set_shard(shard);
  if (!status.ok()) {
    ToProto(status, *index.mutable_failure());
  }
  return index;
}

}  // namespace coldshard
