// Writing sessions, from both tiers, to a plain SQLite file.
#pragma once

#include <filesystem>
#include <optional>

#include "storage/root/root_file.h"
#include "storage/sessions/archive_reader.h"

namespace coldshard {

// Fills the empty file at `path` with the anchor and moved tables as they were at one moment: the
// rows of the session `key`, or else all. It holds one snapshot while it copies the root's rows,
// and none while it fetches archived ones. RESTORE_CONFLICT if two rows have one key.
absl::Status ExportSessions(RootFile& file, ArchiveReader& archive, const Binding& binding,
                            const std::optional<SessionKey>& key, const std::filesystem::path& path,
                            const Progress& progress);

}  // namespace coldshard
