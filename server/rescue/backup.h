// An online copy of the journal and of every root and shard (docs/recovery.md).
//
// The files are taken one after another, while moves go on. Each root comes before its shards, and
// no complete copy is deleted meanwhile, so the shards have every copy that their root counts on.
// That is all that Recover needs, and the journal's copy refuses every project until it has run.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/rescue/grounds.h"

namespace coldshard {

// An error from either stops the backup, and is returned.
struct BackupSink {
  // The next bytes, which may be none, of the file at `path` within the backup.
  std::function<absl::Status(const std::string& path, std::string_view bytes)> append;
  std::function<absl::Status(const std::string& path, const std::string& sha256)> end;
};

// Only OK means that the files belong together. `scratch` names a file that it may make.
absl::Status BackUp(JournalDb& journal, const std::vector<Grounds>& projects,
                    const std::filesystem::path& scratch, const BackupSink& sink);

}  // namespace coldshard
