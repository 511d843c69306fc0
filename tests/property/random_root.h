// An application's database of random shape and contents, as SQL for a root and for its twin.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/project_spec.h"
#include "tests/support/dice.h"

namespace coldshard {

// Each moved table and the anchor have a column `owner`, which coldshard is not told of. It holds
// the number of the row's session, so that a test can judge whose a row is by itself.
class RandomRoot {
 public:
  static constexpr int64_t kNobody = -1;  // Its key is NULL.
  static constexpr int64_t kLive = 0;     // Every later session has finished.
  static constexpr int64_t kSessions = 5;

  explicit RandomRoot(Dice& dice);

  // Sets `sessions` and `tables`.
  void Describe(ProjectSpec& spec) const;

  // Whether every table has a primary key, which the change feed needs.
  bool HasKeys() const;

  // The schema, and rows of every session in no order. The live one has each table's highest id.
  std::string Create();
  // More rows for the live session, which take the rowids that a purge has freed.
  std::string Grow();
  // Something that an application's migration might do.
  std::string Migrate();

 private:
  struct Column {
    std::string name;
    std::string type;
  };
  enum class Id { kNone, kRowid, kAutoincrement, kText, kWithoutRowid };
  struct Table {
    std::string name;
    int64_t parent = -1;  // Its position, if the table reaches its session through another.
    Id id = Id::kNone;
    bool strict = false;
    bool full_text = false;
    std::vector<Column> values;
    std::vector<std::vector<std::string>> ids{kSessions + 1};  // By owner, from kNobody.
  };

  Table DrawTable(size_t position);
  std::vector<Column> LinkColumns(const Table& table) const;
  std::string CreateTable(const Table& table);
  std::string CreateIndex(const Table& table);
  std::string KeyOf(int64_t owner);
  std::string AnyValue();
  std::string Insert(Table& table, int64_t owner);

  Dice& dice_;
  std::string anchor_;
  std::vector<Column> key_;
  std::vector<Table> tables_;
  int64_t last_id_ = 0;
};

}  // namespace coldshard
