// Reading a session, wherever its rows are.
//
// One snapshot of the root has the session's marker and the rows that are in the root. The marker
// says exactly which rows of the copy are not, and a copy never changes. So a page is whole at
// every moment of a move, with no lock and no word from the coordinator.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/root/root_file.h"
#include "storage/sessions/archive_reader.h"

namespace coldshard {

struct ReadRequest {
  SessionKey key;     // As the caller gave it.
  std::string table;  // Empty for the first.
  bool newest_first = false;
  int64_t page_size = 0;
  std::string page_token;
  std::string likely_shard;
};

struct ReadResult {
  std::string table;
  std::vector<std::string> columns;
  std::vector<std::string> rows;  // Tuples.
  std::string next_page_token;
  std::string next_table;  // The anchor comes first, then each moved table. Empty after the last.
};

// See SessionService.ReadRows.
absl::StatusOr<ReadResult> ReadSession(RootFile& file, ArchiveReader& archive,
                                       const Binding& binding, const ReadRequest& request);

// BAD_REQUEST, listing the tables that a caller may name.
absl::Status NoSuchTable(const RootSchema& schema, const std::string& name);

}  // namespace coldshard
