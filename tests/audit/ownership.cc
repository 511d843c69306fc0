#include "tests/audit/ownership.h"

#include <fmt/core.h>

#include <algorithm>

namespace coldshard::audit {
namespace {

// The stored states, spelled out again so that a slip in the product's enums shows.
constexpr int64_t kMarkerArchived = 2;
constexpr int64_t kCopySealed = 1;
constexpr int64_t kCopyLive = 2;
constexpr int64_t kCopySuperseded = 4;

constexpr const char* kCopies = R"(
SELECT session_key, id, generation, state, hash,
       row_count = (SELECT total(row_count) FROM chunks WHERE copy = c.id) AND NOT EXISTS (
         SELECT 1 FROM chunks k WHERE copy = c.id AND first_row + row_count <> c.row_count
           AND NOT EXISTS (SELECT 1 FROM chunks
                           WHERE copy = c.id AND first_row = k.first_row + k.row_count))
FROM copies c)";

}  // namespace

Ownership::Ownership(const std::string& project, File& root, File& journal,
                     std::vector<File>& shards) {
  if (root.Has("coldshard_sessions")) {
    for (const Cells& row : root.Rows(
             "SELECT session_key, generation, state, hash, rows_in_root FROM coldshard_sessions")) {
      sessions_[row[0]].markers.push_back(
          {row[1].integer(), row[2].integer(), row[3], row[4].integer()});
    }
  }
  for (File& shard : shards) {
    const std::string name = std::filesystem::path(shard.name()).stem();
    // A crash can leave a shard's file before its tables.
    for (const Cells& row : shard.Has("chunks") ? shard.Rows(kCopies) : std::vector<Cells>()) {
      sessions_[row[0]].copies.push_back({name, row[1].integer(), row[2].integer(),
                                          row[3].integer(), row[4], row[5].integer() != 0});
    }
  }
  if (!journal.Has("locations")) {
    return;
  }
  for (const Cells& row : journal.Rows(
           "SELECT session_key, shard, copy, generation, hash FROM locations WHERE project = ?1",
           project)) {
    sessions_[row[0]].locations.push_back(
        {row[1].bytes, row[2].integer(), row[3].integer(), row[4]});
  }
  for (const Cells& row : journal.Rows(
           "SELECT session_key, id FROM migrations WHERE project = ?1 AND closed = 0", project)) {
    sessions_[row[0]].open_migrations.push_back(row[1].integer());
  }
}

Findings Ownership::OwnerFaults(const Session& session) {
  Findings faults;
  const auto has_copy = [&](const auto& test) {
    return std::ranges::any_of(session.copies, [&](const Copy& copy) {
      return copy.whole && copy.state >= kCopySealed && copy.state < kCopySuperseded && test(copy);
    });
  };
  for (const Marker& marker : session.markers) {
    if (marker.state >= kMarkerArchived && !has_copy([&](const Copy& copy) {
          return copy.generation == marker.generation && copy.hash == marker.hash;
        })) {
      faults.push_back(
          fmt::format("generation {} has left the root, and has no whole copy", marker.generation));
    }
  }
  for (const Location& location : session.locations) {
    if (!has_copy([&](const Copy& copy) { return location.Names(copy); })) {
      faults.push_back(fmt::format("its location names copy {}, which {} does not have whole",
                                   location.copy, location.shard));
    }
    if (std::ranges::none_of(session.markers, [&](const Marker& marker) {
          return marker.generation == location.generation && marker.state >= kMarkerArchived;
        })) {
      faults.push_back(fmt::format("both the root and {} own it", location.shard));
    }
  }
  for (const Copy& copy : session.copies) {
    if (copy.state == kCopyLive &&
        (session.locations.empty() || !session.locations[0].Names(copy))) {
      faults.push_back(
          fmt::format("copy {} on {} is live, but is not its location", copy.id, copy.shard));
    }
  }
  if (session.open_migrations.size() > 1) {
    faults.emplace_back("several migrations are moving it");
  }
  return faults;
}

Findings Ownership::Leftovers(const Session& session) {
  Findings faults;
  for (const int64_t id : session.open_migrations) {
    faults.push_back(fmt::format("migration {} is still open", id));
  }
  for (const Marker& marker : session.markers) {
    if (marker.state != kMarkerArchived || session.locations.empty() ||
        session.locations[0].generation != marker.generation) {
      faults.push_back(fmt::format("the fence of generation {} was left behind, in state {}",
                                   marker.generation, marker.state));
    } else if (marker.rows_in_root != 0) {
      faults.push_back(fmt::format("{} of its rows are in both tiers", marker.rows_in_root));
    }
  }
  for (const Copy& copy : session.copies) {
    if (copy.state != kCopyLive && copy.state != kCopySuperseded) {
      faults.push_back(
          fmt::format("copy {} on {} is unowned, in state {}", copy.id, copy.shard, copy.state));
    }
  }
  return faults;
}

void Ownership::Report(Findings (*faults_of)(const Session&), Findings& findings) const {
  for (const auto& [key, session] : sessions_) {
    for (const std::string& fault : faults_of(session)) {
      findings.push_back(fmt::format("session {}: {}", Show({key}), fault));
    }
  }
}

void Ownership::CheckOneOwner(Findings& findings) const { Report(OwnerFaults, findings); }

void Ownership::CheckAtRest(Findings& findings) const { Report(Leftovers, findings); }

void Ownership::CheckAllInRoot(Findings& findings) const {
  Report(
      [](const Session& session) {
        return session.markers.empty() ? Findings() : Findings{"it is still archived"};
      },
      findings);
}

}  // namespace coldshard::audit
