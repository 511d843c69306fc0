#include <fmt/ranges.h>

#include "base/text.h"
#include "client/cli/format.h"
#include "client/cli/long_call.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/rescue.grpc.pb.h"

namespace coldshard::cli {
namespace {

struct RecoverArguments {
  bool dry_run = false;
  std::vector<std::string> lost_shards;
  bool accept_loss = false;
  bool discard_unclaimed = false;
};

std::vector<std::string> DescribeRecovery(const v1::Recovery& found,
                                          const RecoverArguments& arguments) {
  const auto sessions = [](int64_t count) { return FormatCount(count, "session"); };
  std::vector<std::string> lines{fmt::format("{} project {}: {} in the archive, with {}.",
                                             arguments.dry_run ? "Surveyed" : "Recovered",
                                             found.project(), sessions(found.archived_sessions()),
                                             FormatCount(found.archived_rows(), "row"))};
  const auto add = [&](int64_t count, std::string_view label, std::string_view text) {
    if (count > 0) {
      lines.push_back(Labelled(label, text));
    }
  };
  add(found.found_shards_size(), "Found shards",
      fmt::format("{}", fmt::join(found.found_shards(), ", ")));
  add(found.released_sessions(), "Released",
      sessions(found.released_sessions()) + " that had begun to move, whole in the root");
  add(found.interrupted_sessions(), "Interrupted",
      sessions(found.interrupted_sessions()) + ", which the next sweep finishes");
  add(found.lost_sessions(), "Lost",
      fmt::format("{} of {}{}", FormatCount(found.lost_rows(), "row"),
                  sessions(found.lost_sessions()),
                  arguments.accept_loss ? "" : "; going on needs --accept-loss"));
  add(found.unclaimed_copies(), "Unclaimed",
      fmt::format("copies newer than the root: {}; {}", FormatCount(found.unclaimed_copies()),
                  arguments.discard_unclaimed ? "left to garbage collection"
                                              : "kept until `recover --discard-unclaimed`"));
  for (const std::string& project : found.unknown_projects()) {
    lines.push_back(Labelled(
        "Not served", fmt::format("project {} has shard files: if it is still wanted, put it in "
                                  "the config and recover it",
                                  project)));
  }
  return lines;
}

// The one that was named, or else all.
absl::StatusOr<std::vector<std::string>> ProjectsToRecover(Context& context) {
  if (!context.flags().project.empty()) {
    return std::vector{context.flags().project};
  }
  ASSIGN_OR_RETURN(const auto reply,
                   context.CallAdmin(&AdminStub::ListProjects, v1::ListProjectsRequest()));
  return std::vector<std::string>(reply.names().begin(), reply.names().end());
}

absl::Status RecoverProjects(Context& context, const RecoverArguments& arguments) {
  v1::RecoverRequest request;
  request.set_dry_run(arguments.dry_run);
  request.set_accept_loss(arguments.accept_loss);
  request.set_discard_unclaimed(arguments.discard_unclaimed);
  for (const std::string& shard : arguments.lost_shards) {
    request.add_lost_shards(Printable(shard));
  }
  ASSIGN_OR_RETURN(std::vector<std::string> projects, ProjectsToRecover(context));
  // Shards and consent to loss are each project's own. With no name, the service says what is
  // wrong.
  if (projects.empty() ||
      (projects.size() > 1 && (arguments.accept_loss || !arguments.lost_shards.empty()))) {
    projects = {""};
  }
  absl::Status failure;  // One project's must not keep the others from being recovered.
  for (const std::string& project : projects) {
    request.set_project(project);
    const auto last = StreamLongCall(context, &v1::RescueService::Stub::Recover, request);
    if (last.ok()) {
      RETURN_IF_ERROR(
          context.console().Show(last->recovery(), DescribeRecovery(last->recovery(), arguments)));
    } else if (projects.size() == 1 || context.stop().stop_requested()) {
      return last.status();
    } else {
      failure.Update(Annotate(last.status(), "project " + project));
    }
  }
  RETURN_IF_ERROR(failure);
  return context.console().Say(
      {"Only the journal knew these, so they are as it has them: feed consumers, added projects,",
       "freezes, throttles, draining and removed shards, the audit log, past migrations, and when",
       "sessions last moved."});
}

}  // namespace

Verb RecoverVerb() {
  auto arguments = std::make_shared<RecoverArguments>();
  return {"recover",
          "Rebuild the journal from the root and the shards",
          {{"--dry-run", &arguments->dry_run, "Only report"},
           {"--lost SHARD", &arguments->lost_shards, "Go on without shards that are gone for good"},
           {"--accept-loss", &arguments->accept_loss, "Give up the rows that no shard has"},
           {"--discard-unclaimed", &arguments->discard_unclaimed,
            "Let `gc` delete the copies that are newer than the root"}},
          [arguments](Context& context) { return RecoverProjects(context, *arguments); }};
}

}  // namespace coldshard::cli
