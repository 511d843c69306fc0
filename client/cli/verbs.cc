#include "client/cli/verbs.h"

#include "base/status.h"
#include "client/client.h"

namespace coldshard::cli {

std::vector<Verb> ServiceVerbs() {
  return {CheckVerb(),    SweepVerb(),    StatusVerb(),     CompactVerb(),      VerifyVerb(),
          ScrubVerb(),    GcVerb(),       ShardVerb(),      RebuildIndexVerb(), ArchiveVerb(),
          RestoreVerb(),  RehomeVerb(),   MigrationsVerb(), AbandonVerb(),      FreezeVerb(),
          UnfreezeVerb(), ThrottleVerb(), AuditVerb(),      SessionsVerb(),     LocateVerb(),
          ReadVerb(),     SearchVerb(),   WriteVerb(),      DeleteVerb(),       EraseVerb(),
          ExportVerb(),   FeedVerb(),     ConsumersVerb(),  ProjectVerb(),      BackupVerb(),
          RecoverVerb(),  DetachVerb()};
}

Option KeyOption(std::vector<std::string>& words) {
  return {"KEY", &words, "The session: one word for each key column"};
}

Option KeyOrAll::KeyOption() {
  Option option = cli::KeyOption(words);
  option.usage = "[KEY]";
  return option;
}

absl::StatusOr<std::optional<v1::SessionKey>> KeyOrAll::Resolve() const {
  if (all != words.empty()) {
    return Error(Reason::kBadRequest,
                 all ? "KEY and --all exclude each other" : "no session is named",
                 "give either a session's KEY or --all");
  }
  return all ? std::nullopt : std::optional(KeyOf(words));
}

}  // namespace coldshard::cli
