#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct ArchiveArguments {
  std::vector<std::string> key;
  bool force = false;
};

absl::Status Archive(Context& context, const ArchiveArguments& arguments) {
  auto request = context.NewRequest<v1::ArchiveRequest>();
  *request.mutable_key() = KeyOf(arguments.key);
  request.set_force(arguments.force);
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &AdminStub::Archive, request));
  return ConcludeMoves(context.console(), summary, "Archived", "That session is already archived.");
}

}  // namespace

Verb ArchiveVerb() {
  auto arguments = std::make_shared<ArchiveArguments>();
  return {
      "archive",
      "Archive one session now",
      {KeyOption(arguments->key), {"--force", &arguments->force, "Even if it has not finished"}},
      [arguments](Context& context) { return Archive(context, *arguments); }};
}

}  // namespace coldshard::cli
