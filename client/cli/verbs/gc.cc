#include <fmt/core.h>

#include "client/cli/format.h"
#include "client/cli/long_call.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/upkeep.grpc.pb.h"

namespace coldshard::cli {
namespace {

struct GcArguments {
  bool dry_run = false;
  bool accept_orphans = false;
};

std::vector<std::string> DescribeCollection(const v1::Collection& found, bool dry_run) {
  std::vector<std::string> lines;
  const auto sessions = [](int64_t count) { return FormatCount(count, "session"); };
  if (found.rechecked_sessions() > 0) {
    lines.push_back(fmt::format("Rechecked {}; {} newly found without an anchor.",
                                sessions(found.rechecked_sessions()),
                                FormatCount(found.queued_orphans())));
  }
  if (found.deleted_sessions() + found.expired_sessions() > 0) {
    lines.push_back(fmt::format("{} {} that the application deleted, and {} that expired.",
                                dry_run ? "Would end" : "Ended", sessions(found.deleted_sessions()),
                                FormatCount(found.expired_sessions())));
  }
  lines.push_back(
      fmt::format("Spare copies: {} {} ({}), {} waiting ({}), {} kept.",
                  FormatCount(found.collected_copies()), dry_run ? "due" : "deleted",
                  FormatBytes(found.collected_bytes()), FormatCount(found.waiting_copies()),
                  FormatBytes(found.waiting_bytes()), FormatCount(found.kept_copies())));
  return lines;
}

absl::Status CollectGarbage(Context& context, const GcArguments& arguments) {
  auto request = context.NewRequest<v1::CollectRequest>();
  request.set_dry_run(arguments.dry_run);
  request.set_accept_orphans(arguments.accept_orphans);
  ASSIGN_OR_RETURN(const v1::CollectResponse last,
                   StreamLongCall(context, &v1::UpkeepService::Stub::Collect, request));
  const v1::Collection& found = last.collection();
  RETURN_IF_ERROR(context.console().Show(found, DescribeCollection(found, arguments.dry_run)));
  if (found.failed_sessions() > 0) {
    return Error(
        Reason::kUnknown,
        fmt::format("{} could not be ended", FormatCount(found.failed_sessions(), "session")),
        "deal with the causes listed above, then run the same command again");
  }
  return absl::OkStatus();
}

}  // namespace

Verb GcVerb() {
  auto arguments = std::make_shared<GcArguments>();
  return {"gc",
          "Delete spare copies, and those of deleted sessions, after their grace period",
          {{"--dry-run", &arguments->dry_run, "Only count what is due"},
           {"--accept-orphans", &arguments->accept_orphans,
            "Go on although many archived sessions have lost their anchor unseen"}},
          [arguments](Context& context) { return CollectGarbage(context, *arguments); }};
}

}  // namespace coldshard::cli
