// A consumer that rebuilds a project's tables from its change feed alone.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/audit/audit.h"
#include "tests/audit/file.h"

namespace coldshard::audit {

struct Change {
  int64_t revision = 0;
  std::string op;
  std::string table;
  Cells key;
  std::map<std::string, Cell> columns;
};

class Replica {
 public:
  void Apply(const Change& change);

  // Revisions rose, and each table in `twin.session_of` has the twin's rows. The feed's text is
  // UTF-8, so the twin's must be.
  Findings Check(const Twin& twin) const;

 private:
  int64_t revision_ = 0;
  Findings disorder_;
  std::map<std::string, std::map<Cells, std::map<std::string, Cell>>> tables_;
};

}  // namespace coldshard::audit
