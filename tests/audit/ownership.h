// Who has each session, as the root, the shards and the journal each tell it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/audit/audit.h"
#include "tests/audit/file.h"

namespace coldshard::audit {

class Ownership {
 public:
  Ownership(const std::string& project, File& root, File& journal, std::vector<File>& shards);

  // Each adds to `findings`, and asks more than the one before.
  void CheckOneOwner(Findings& findings) const;
  void CheckAtRest(Findings& findings) const;
  void CheckAllInRoot(Findings& findings) const;

 private:
  struct Marker {
    int64_t generation;
    int64_t state;
    Cell hash;
    int64_t rows_in_root;
  };
  struct Copy {
    std::string shard;
    int64_t id;
    int64_t generation;
    int64_t state;
    Cell hash;
    bool whole;  // Its chunks have each of its rows once.
  };
  struct Location {
    std::string shard;
    int64_t copy;
    int64_t generation;
    Cell hash;

    bool Names(const Copy& other) const {
      return shard == other.shard && copy == other.id && generation == other.generation &&
             hash == other.hash;
    }
  };
  struct Session {
    std::vector<Marker> markers;
    std::vector<Copy> copies;
    std::vector<Location> locations;
    std::vector<int64_t> open_migrations;
  };

  static Findings OwnerFaults(const Session& session);
  static Findings Leftovers(const Session& session);
  void Report(Findings (*faults_of)(const Session&), Findings& findings) const;

  std::map<Cell, Session> sessions_;  // By encoded key.
};

}  // namespace coldshard::audit
