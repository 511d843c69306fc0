#include <fmt/format.h>
#include <grpcpp/channel.h>

#include <map>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/index_status.h"
#include "client/cli/progress_bar.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/search.grpc.pb.h"

namespace coldshard::cli {
namespace {

struct RebuildArguments {
  std::string shard;
  bool status = false;
  bool roll_back = false;
  bool start_over = false;
  bool skip_damaged = false;
  int64_t take_over = 0;
  int64_t max_seconds = 0;
  int64_t batch_rows = 0;
};

absl::Status ShowIndexes(Context& context, const RebuildArguments& arguments) {
  if (arguments.roll_back || arguments.start_over || arguments.skip_damaged ||
      arguments.take_over != 0) {
    return Error(Reason::kBadRequest, "--status changes nothing", "give it only with --shard");
  }
  auto request = context.NewRequest<v1::GetIndexStatusRequest>();
  request.set_shard(arguments.shard);
  ASSIGN_OR_RETURN(const auto channel, context.Channel());
  Call call(context.stop());
  v1::GetIndexStatusResponse reply;
  RETURN_IF_ERROR(call.Outcome(
      v1::SearchService::NewStub(channel)->GetIndexStatus(call.context(), request, &reply)));
  for (const v1::IndexStatus& index : reply.indexes()) {
    RETURN_IF_ERROR(context.console().Show(index, DescribeIndex(index)));
  }
  return absl::OkStatus();
}

std::vector<std::string> DescribeRebuild(const v1::RebuildProgress& result) {
  std::vector<std::string> lines;
  const std::string label = fmt::format("Shard {}: ", result.shard());
  if (result.has_failure()) {
    AppendFailure(label, result.failure(), lines);
    return lines;
  }
  return {fmt::format("{}indexed {} ({}); generation {} is {}.", label,
                      FormatCount(result.rows(), "row"), FormatBytes(result.bytes()),
                      result.generation(),
                      result.promoted() ? "active" : "unfinished, so run this again")};
}

absl::Status RebuildIndexes(Context& context, const RebuildArguments& arguments) {
  auto request = context.NewRequest<v1::RebuildIndexRequest>();
  request.set_shard(arguments.shard);
  request.set_roll_back(arguments.roll_back);
  request.set_start_over(arguments.start_over);
  request.set_skip_damaged(arguments.skip_damaged);
  request.set_take_over_epoch(arguments.take_over);
  request.set_max_duration_ms(absl::ToInt64Milliseconds(absl::Seconds(arguments.max_seconds)));
  request.set_batch_rows(arguments.batch_rows);
  ASSIGN_OR_RETURN(const auto channel, context.Channel());
  const auto stub = v1::SearchService::NewStub(channel);
  Call call(context.stop());
  call.SayWhy(context.flags().reason);
  const auto reader = stub->RebuildIndex(call.context(), request);
  ProgressBar bar;
  std::map<std::string, v1::RebuildProgress> last_seen;  // By shard.
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t shards = 0;
  int64_t failed = 0;
  for (v1::RebuildIndexResponse reply; reader->Read(&reply);) {
    if (reply.has_progress()) {
      v1::RebuildProgress& before = last_seen[reply.progress().shard()];
      rows += reply.progress().rows() - before.rows();
      bytes += reply.progress().bytes() - before.bytes();
      before = reply.progress();
      bar.Update({.done = rows, .bytes = bytes});
      continue;
    }
    bar.Clear();
    ++shards;
    failed += reply.result().has_failure() ? 1 : 0;
    RETURN_IF_ERROR(context.console().Show(reply.result(), DescribeRebuild(reply.result())));
  }
  bar.Clear();
  RETURN_IF_ERROR(call.Outcome(reader->Finish()));
  if (failed > 0) {
    return Error(Reason::kUnknown,
                 fmt::format("the index of {} was not rebuilt", FormatCount(failed, "shard")),
                 "coldshard rebuild-index --status");
  }
  return shards > 0 ? absl::OkStatus() : context.console().Say({"Nothing is archived there."});
}

}  // namespace

Verb RebuildIndexVerb() {
  auto arguments = std::make_shared<RebuildArguments>();
  return {
      "rebuild-index",
      "Build the shards' search indexes anew, or resume that",
      {{"--shard SHARD", &arguments->shard, "Only this shard"},
       {"--status", &arguments->status, "Show each index and its rebuild; change nothing"},
       {"--roll-back", &arguments->roll_back, "Go back to the previous generation"},
       {"--start-over", &arguments->start_over, "Discard what an unfinished run has built"},
       {"--skip-damaged", &arguments->skip_damaged, "Leave damaged copies out, instead of failing"},
       {"--take-over EPOCH", &arguments->take_over, "Take the lease from a holder that is stuck"},
       {"--max-seconds N", &arguments->max_seconds, "Stop after this long, keeping the work done"},
       {"--batch-rows N", &arguments->batch_rows, "The most rows to a transaction"}},
      [arguments](Context& context) {
        return arguments->status ? ShowIndexes(context, *arguments)
                                 : RebuildIndexes(context, *arguments);
      }};
}

}  // namespace coldshard::cli
