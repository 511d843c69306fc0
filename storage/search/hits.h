// From a match to what a caller sees: the row's key, and a snippet of its text.
#pragma once

#include <span>
#include <string>

#include "storage/root/root_connection.h"
#include "storage/search/matches.h"
#include "storage/search/search_memory.h"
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

// A hit that has yet to get its key and its snippet.
struct OpenHit {
  const Match* match = nullptr;
  Hit* hit = nullptr;
  const Marker* marker = nullptr;  // In the archive.
  absl::Status failure;            // If its chunk cannot be had, the hit stays without them.
};

// Everything that it is given must outlive it.
struct HitMaker {
  const RootSchema& schema;
  const ProjectSpec& spec;
  SearchMemory& memory;
  const std::string& query;
  const Marks& marks;

  // All but the key, the snippet and the shard.
  Hit Begin(const Match& match) const;

  // In the snapshot that found them.
  absl::Status CompleteFromRoot(Database& db, std::span<OpenHit> hits) const;

  // Loads each chunk once, and a few at a time. Reorders `hits`, which have their shards.
  absl::Status CompleteFromArchive(ArchiveReader& archive, std::span<OpenHit> hits) const;
};

}  // namespace coldshard
