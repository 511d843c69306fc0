#include <map>

#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct RestoreArguments {
  KeyOrAll scope;
  std::string on_conflict;
};

absl::Status Restore(Context& context, const RestoreArguments& arguments) {
  ASSIGN_OR_RETURN(const std::optional<v1::SessionKey> key, arguments.scope.Resolve());
  auto request = context.NewRequest<v1::RestoreRequest>();
  if (key) {
    *request.mutable_key() = *key;
  } else {
    request.set_all(true);
  }
  if (!arguments.on_conflict.empty()) {
    const std::map<std::string, v1::ConflictPolicy> policies{
        {"keep-root", v1::CONFLICT_POLICY_KEEP_ROOT},
        {"renumber", v1::CONFLICT_POLICY_RENUMBER},
        {"keep-dangling", v1::CONFLICT_POLICY_KEEP_DANGLING}};
    request.set_on_conflict(policies.at(arguments.on_conflict));
  }
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &AdminStub::Restore, request));
  return ConcludeMoves(context.console(), summary, "Restored",
                       key ? "That session is already in the root." : "No session is archived.");
}

}  // namespace

Verb RestoreVerb() {
  auto arguments = std::make_shared<RestoreArguments>();
  return {"restore",
          "Bring sessions back to the root",
          {arguments->scope.KeyOption(),
           arguments->scope.AllOption("Every archived session; goes on past a refusal"),
           {.usage = "--on-conflict POLICY",
            .target = &arguments->on_conflict,
            .help = "If a newer row has an archived row's key: keep-root leaves the archived row "
                    "out; renumber gives it a new id. If a row that it names is gone: keep-root "
                    "follows the delete; keep-dangling does not",
            .choices = {"keep-root", "renumber", "keep-dangling"}}},
          [arguments](Context& context) { return Restore(context, *arguments); }};
}

}  // namespace coldshard::cli
