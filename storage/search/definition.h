// What a search index covers, and how that maps onto the columns of a copy.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/codec/layout.h"
#include "storage/codec/tuple.h"
#include "storage/project_spec.h"
#include "storage/sql/database.h"

namespace coldshard {

// Names are in lower case, and sorted.
struct IndexDefinition {
  struct Table {
    std::string name;
    std::vector<std::string> columns;

    bool operator==(const Table&) const = default;
  };

  std::string tokenizer;
  std::vector<Table> tables;

  // The columns of the FTS5 table. Tables that search a column of the same name share it.
  std::vector<std::string> Columns() const;

  // SQL: their names in that table, as a list.
  std::string ColumnList() const;

  // Creates such a table. `options` are further arguments. BAD_CONFIG if FTS5 refuses it.
  absl::Status CreateTable(Database& db, std::string_view table, std::string_view options) const;

  bool operator==(const IndexDefinition&) const = default;
};

// The options of a table that keeps no text. Scores do not depend on a row's length, so nor is that
// kept.
inline constexpr std::string_view kContentless = "content = '', columnsize = 0";

// What the config asks for today.
IndexDefinition DefinitionOf(const ProjectSpec& spec);

// BAD_CONFIG if FTS5 does not accept the config's.
absl::Status CheckTokenizer(const ProjectSpec& spec);

Tuple EncodeDefinition(const IndexDefinition& definition);
IndexDefinition DecodeDefinition(std::string_view bytes);

// The table of the config that has, or once had, this name. Null if there is none.
const TableSpec* FindTableSpec(const ProjectSpec& spec, std::string_view name);

// The entry for a table of a copy, whatever each of them calls it. Null if it is not searched.
const IndexDefinition::Table* FindSearched(const IndexDefinition& definition,
                                           const ProjectSpec& spec, const TableLayout& sealed);

// For each of a definition's Columns(), a position in a row; or kNoSource.
using Sources = std::vector<int64_t>;
inline constexpr int64_t kNoSource = -1;

// Where the rows of `sealed` have the text of `table`, following the renames in `spec`, which must
// have that table.
Sources FindSources(const IndexDefinition& definition, const IndexDefinition::Table& table,
                    const TableLayout& sealed, const ProjectSpec& spec);

// A value for each source. They point into `row`, an encoded tuple.
std::vector<Value> PickText(std::string_view row, const Sources& sources);

}  // namespace coldshard
