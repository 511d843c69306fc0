// From a match to what a caller sees: the row's key, and a snippet of its text.
#pragma once

#include <string>
#include <vector>

#include "storage/root/root_connection.h"
#include "storage/search/matches.h"
#include "storage/search/scratch_index.h"
#include "storage/sessions/archive_reader.h"

namespace coldshard {

struct Hit {
  SessionKey session;
  std::string table;
  Tuple row_key;  // The primary key; the rowid in a table that declares none.
  std::string snippet;
  int64_t score = 0;
  std::string shard;  // Empty in the root.
};

struct ArchivedHit {
  Match match;
  Marker marker;
  Hit* hit = nullptr;    // With its `shard` set.
  absl::Status failure;  // If its chunk cannot be had, the hit has no key and no snippet.
};

// Thread-safe. Everything that it is given must outlive it.
class HitMaker {
 public:
  HitMaker(const RootSchema& schema, const ProjectSpec& spec, const IndexDefinition& definition,
           const std::string& query, const Marks& marks)
      : schema_(schema), spec_(spec), definition_(definition), query_(query), marks_(marks) {}

  // All but the key and the snippet.
  Hit Begin(const Match& match) const;

  // In the snapshot that found `match`.
  absl::StatusOr<Hit> FromRoot(Database& db, const Match& match, ScratchIndex& scratch) const;

  // Completes each hit. It loads each chunk once, and a few at a time.
  void FromArchive(ArchiveReader& archive, std::vector<ArchivedHit>& hits) const;

 private:
  absl::Status FromChunk(const ChunkDecoder::Rows& chunk, const ArchivedHit& archived,
                         ScratchIndex& scratch) const;
  absl::Status Complete(const TableLayout& layout, std::string_view content, std::string_view side,
                        ScratchIndex& scratch, Hit& hit) const;

  const RootSchema& schema_;
  const ProjectSpec& spec_;
  const IndexDefinition& definition_;
  const std::string& query_;
  const Marks& marks_;
};

}  // namespace coldshard
