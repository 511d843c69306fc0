#include <fmt/core.h>

#include "client/cli/format.h"
#include "client/cli/long_call.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/upkeep.grpc.pb.h"

namespace coldshard::cli {
namespace {

using UpkeepStub = v1::UpkeepService::Stub;

struct ShardArguments {
  std::string name;
  std::string node;
  bool force = false;
  bool dry_run = false;
};

absl::Status ListShards(Context& context) {
  ASSIGN_OR_RETURN(
      const auto reply,
      context.CallAdmin(&UpkeepStub::ListShards, context.NewRequest<v1::ListShardsRequest>()));
  for (const v1::Shard& shard : reply.shards()) {
    const std::string node = shard.node().empty() ? "" : " on " + shard.node();
    std::vector<std::string> lines;
    AppendShard(shard.status().name() + node, shard.status(), lines);
    RETURN_IF_ERROR(context.console().Show(shard, lines));
  }
  return absl::OkStatus();
}

absl::Status AddShard(Context& context, const ShardArguments& arguments) {
  auto request = context.NewRequest<v1::AddShardRequest>();
  request.set_shard(arguments.name);
  request.set_node(arguments.node);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&UpkeepStub::AddShard, request));
  return context.console().Show(reply, {fmt::format("Shard {} is open.", arguments.name)});
}

absl::Status DrainShard(Context& context, const ShardArguments& arguments) {
  auto request = context.NewRequest<v1::DrainShardRequest>();
  request.set_shard(arguments.name);
  ASSIGN_OR_RETURN(const v1::Summary summary,
                   RunLongCall(context, &UpkeepStub::DrainShard, request));
  return ConcludeMoves(context.console(), summary, "Rehomed", "No session lives on that shard.");
}

absl::Status RemoveShard(Context& context, const ShardArguments& arguments) {
  auto request = context.NewRequest<v1::RemoveShardRequest>();
  request.set_shard(arguments.name);
  request.set_force(arguments.force);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&UpkeepStub::RemoveShard, request));
  return context.console().Show(
      reply, {fmt::format("Removed shard {}. Its file is left as it is.", arguments.name)});
}

absl::Status RebalanceShards(Context& context, const ShardArguments& arguments) {
  auto request = context.NewRequest<v1::RebalanceRequest>();
  request.set_dry_run(arguments.dry_run);
  ASSIGN_OR_RETURN(const v1::RebalanceResponse last,
                   StreamLongCall(context, &UpkeepStub::Rebalance, request));
  for (const v1::Transfer& transfer : last.transfers()) {
    RETURN_IF_ERROR(context.console().Show(
        transfer, {fmt::format("{} to {}: {}, {}", transfer.source_shard(), transfer.target_shard(),
                               FormatCount(transfer.sessions(), "session"),
                               FormatBytes(transfer.stored_bytes()))}));
  }
  return ConcludeMoves(context.console(), last.update().summary(),
                       arguments.dry_run ? "Planned to rehome" : "Rehomed",
                       "The shards are in balance.");
}

}  // namespace

Verb ShardVerb() {
  auto arguments = std::make_shared<ShardArguments>();
  const auto run = [arguments](auto function) {
    return [arguments, function](Context& context) { return function(context, *arguments); };
  };
  const Option name{"NAME", &arguments->name, "The shard"};
  return {
      .name = "shard",
      .help = "List, add, drain, remove or rebalance shards",
      .subverbs = {
          {"list", "List the project's shards", {}, ListShards},
          {"add",
           "Add a shard, or open one again",
           {name, {"--node NODE", &arguments->node, "One of the config's nodes"}},
           run(AddShard)},
          {"drain", "Move a shard's sessions to the others", {name}, run(DrainShard)},
          {"remove",
           "Forget a shard on which no session lives",
           {name, {"--force", &arguments->force, "Even if it is out of reach or has spare copies"}},
           run(RemoveShard)},
          {"rebalance",
           "Even out the open shards",
           {{"--dry-run", &arguments->dry_run, "Only show the plan"}},
           run(RebalanceShards)},
      }};
}

}  // namespace coldshard::cli
