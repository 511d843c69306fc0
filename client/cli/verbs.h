// The verbs that are calls to the service. Each has its own file under verbs/.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command_line.h"

namespace coldshard::v1 {
class SessionKey;
}  // namespace coldshard::v1

namespace coldshard::cli {

// All of them, in the order of --help. Each set parses one command line.
std::vector<Verb> ServiceVerbs();

Verb AbandonVerb();
Verb ArchiveVerb();
Verb AuditVerb();
Verb BackupVerb();
Verb CheckVerb();
Verb CompactVerb();
Verb ConsumersVerb();
Verb DeleteVerb();
Verb DetachVerb();
Verb EraseVerb();
Verb ExportVerb();
Verb FeedVerb();
Verb FreezeVerb();
Verb GcVerb();
Verb LocateVerb();
Verb MigrationsVerb();
Verb ProjectVerb();
Verb ReadVerb();
Verb RebuildIndexVerb();
Verb RecoverVerb();
Verb RehomeVerb();
Verb RestoreVerb();
Verb ScrubVerb();
Verb SearchVerb();
Verb SessionsVerb();
Verb ShardVerb();
Verb StatusVerb();
Verb SweepVerb();
Verb ThrottleVerb();
Verb UnfreezeVerb();
Verb VerifyVerb();
Verb WriteVerb();

Option KeyOption(std::vector<std::string>& words);

// For the verbs that take (KEY | --all).
struct KeyOrAll {
  std::vector<std::string> words;
  bool all = false;

  Option KeyOption();
  Option AllOption(std::string help) { return {"--all", &all, std::move(help)}; }

  // No key means all. BAD_REQUEST: both were given, or neither.
  absl::StatusOr<std::optional<v1::SessionKey>> Resolve() const;
};

}  // namespace coldshard::cli
