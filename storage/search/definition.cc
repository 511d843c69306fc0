#include "storage/search/definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "storage/root/catalog.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// Follows the config's renames from `name`, as far as a searched column or their end.
std::string Renamed(const TableSpec& table, const std::string& name) {
  const auto is_searched = [&](const std::string& each) { return HasName(table.search, each); };
  return FollowRenames(table, name, is_searched).value_or(name);
}

int64_t FindSource(const std::string& indexed, const TableLayout& sealed, const TableSpec& table) {
  // The index may be older than a rename, and so may the copy.
  const std::string today = HasName(table.search, indexed) ? indexed : Renamed(table, indexed);
  for (size_t i = 0; i < sealed.columns.size(); ++i) {
    const std::string& old = sealed.columns[i].name;
    const std::string renamed = Renamed(table, old);
    // As in Projection: a copy that has the new name was made after the rename.
    if (SameName(FindNamed(sealed.columns, renamed) == nullptr ? renamed : old, today)) {
      return static_cast<int64_t>(i);
    }
  }
  return kNoSource;
}

}  // namespace

std::vector<std::string> IndexDefinition::Columns() const {
  std::set<std::string> names;
  for (const Table& table : tables) {
    names.insert(table.columns.begin(), table.columns.end());
  }
  return {names.begin(), names.end()};
}

std::string IndexDefinition::ColumnList() const {
  return Join(Columns(), ", ", [](const std::string& name) {
    return Quote(name == "rank" || name == "rowid" ? name + '_' : name);  // FTS5 reserves both.
  });
}

absl::Status IndexDefinition::CreateTable(Database& db, std::string_view table,
                                          std::string_view options) const {
  absl::Status status =
      db.Script(fmt::format("CREATE VIRTUAL TABLE {} USING fts5({}, tokenize = {}, {})", table,
                            ColumnList(), Literal(tokenizer), options));
  if (!Is(status, Reason::kInternal)) {
    return status;
  }
  return Error(Reason::kBadConfig,
               fmt::format("FTS5 cannot index with the tokenizer `{}`: {}", Printable(tokenizer),
                           MessageOf(status)),
               "set search_tokenizer to unicode61, ascii, porter or trigram, with their options");
}

IndexDefinition DefinitionOf(const ProjectSpec& spec) {
  IndexDefinition definition{.tokenizer = spec.search_tokenizer};
  for (const TableSpec& table : spec.tables) {
    std::set<std::string> columns;
    for (const std::string& column : table.search) {
      columns.insert(absl::AsciiStrToLower(column));
    }
    if (!columns.empty()) {
      definition.tables.push_back(
          {absl::AsciiStrToLower(table.name), {columns.begin(), columns.end()}});
    }
  }
  std::ranges::sort(definition.tables, {}, &IndexDefinition::Table::name);
  return definition;
}

absl::Status CheckTokenizer(const ProjectSpec& spec) {
  ASSIGN_OR_RETURN(const auto db, Database::Open(":memory:", Database::Mode::kCreate));
  const IndexDefinition trial{spec.search_tokenizer, {{"trial", {"text"}}}};
  return trial.CreateTable(*db, "trial", kContentless);
}

Tuple EncodeDefinition(const IndexDefinition& definition) {
  Tuple encoded{Value::Text(definition.tokenizer)};
  for (const IndexDefinition::Table& table : definition.tables) {
    encoded.Append(Value::Text(table.name));
    encoded.Append(Value::Integer(std::ssize(table.columns)));
    for (const std::string& column : table.columns) {
      encoded.Append(Value::Text(column));
    }
  }
  return encoded;
}

IndexDefinition DecodeDefinition(std::string_view bytes) {
  ByteReader in(bytes);
  IndexDefinition definition{.tokenizer = std::string(ReadValue(in).bytes)};
  while (!in.empty()) {
    IndexDefinition::Table& table = definition.tables.emplace_back();
    table.name = ReadValue(in).bytes;
    for (int64_t left = ReadValue(in).integer; left > 0 && !in.empty(); --left) {
      table.columns.emplace_back(ReadValue(in).bytes);
    }
  }
  return definition;
}

const TableSpec* FindTableSpec(const ProjectSpec& spec, std::string_view name) {
  const auto renamed = std::ranges::find_if(
      spec.tables, [&](const TableSpec& table) { return HasName(table.renamed_from, name); });
  const TableSpec* same = FindNamed(spec.tables, name);
  return same != nullptr || renamed == spec.tables.end() ? same : &*renamed;
}

const IndexDefinition::Table* FindSearched(const IndexDefinition& definition,
                                           const ProjectSpec& spec, const TableLayout& sealed) {
  const TableSpec* today = FindTableSpec(spec, sealed.name);
  const auto found = std::ranges::find_if(definition.tables, [&](const auto& table) {
    return today != nullptr && FindTableSpec(spec, table.name) == today;
  });
  return found == definition.tables.end() ? nullptr : &*found;
}

Sources FindSources(const IndexDefinition& definition, const IndexDefinition::Table& table,
                    const TableLayout& sealed, const ProjectSpec& spec) {
  const TableSpec& today = *FindTableSpec(spec, table.name);
  Sources sources;
  for (const std::string& column : definition.Columns()) {
    sources.push_back(HasName(table.columns, column) ? FindSource(column, sealed, today)
                                                     : kNoSource);
  }
  return sources;
}

std::vector<Value> PickText(std::string_view row, const Sources& sources) {
  std::vector<Value> text(sources.size());
  int64_t position = 0;
  for (ByteReader in(row); !in.empty(); ++position) {
    const Value value = ReadValue(in);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] == position) {
        text[i] = value;
      }
    }
  }
  return text;
}

}  // namespace coldshard
