// A shard's search indexes: a contentless FTS5 table each, and the tables that say what is in them.
//
// An index's documents are numbered in the order that they were added. A span ties a run of those
// numbers to a run of one copy's rows, so there is no table with a row for each document.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/ids.h"
#include "storage/search/definition.h"
#include "storage/sql/database.h"

namespace coldshard {

// Of the tables below. The shard's ledger refuses a file from a later release.
inline constexpr int64_t kSearchSchemaVersion = 1;

// One index generation of one shard. Never reused.
enum class IndexId : int64_t {};

// The numbers are part of the stored format. A shard has at most one index in each state.
//
//   building --promote--> active <--roll back--> previous --next promotion--> (dropped)
enum class IndexState { kBuilding = 0, kActive = 1, kPrevious = 2 };

struct SearchIndex {
  IndexId id{};
  IndexState state = IndexState::kBuilding;
  IndexDefinition definition;
  int64_t next_doc = 0;
  std::string damage;          // Why it can no longer be written to, if that is so.
  bool has_residue = false;    // It has entries of rows that could not be replayed to remove them.
  int64_t skipped_copies = 0;  // Damaged ones that a rebuild was told to pass over.

  // False if no column is searched.
  bool has_table() const { return !definition.tables.empty(); }
  std::string table() const;

  // Binds a document's number, then its text.
  std::string InsertSql() const;
  std::string DeleteSql() const;
};

// Rows of one table, in one chunk.
struct DocSpan {
  int64_t first_doc = 0;
  CopyId copy{};
  int64_t table = 0;  // A position in the index's definition.
  int64_t first_row = 0;
  int64_t row_count = 0;
  Sources sources;  // Kept, so that a removal replays the very same text whatever the config says.
};

// A view of those tables, for use inside one transaction.
class Indexes {
 public:
  static const char* const kSchema;

  explicit Indexes(Database& db) : db_(db) {}

  absl::StatusOr<std::vector<SearchIndex>> All();
  absl::StatusOr<std::optional<SearchIndex>> Find(IndexState state);

  // BAD_CONFIG if FTS5 does not accept the tokenizer.
  absl::StatusOr<SearchIndex> Create(IndexState state, const IndexDefinition& definition);
  // Writes every field but the definition.
  absl::Status Update(const SearchIndex& index);
  // Works on an index whose FTS5 table is too damaged to open.
  absl::Status Drop(const SearchIndex& index);

  // The first of the copy's rows that the index has not been through; or kSkipped.
  static constexpr int64_t kSkipped = INT64_MAX;
  absl::StatusOr<int64_t> NextRow(IndexId index, CopyId copy);
  absl::Status SetNextRow(IndexId index, CopyId copy, int64_t row);
  absl::Status Forget(CopyId copy);

  // The copies after `after` that the index needs and lacks all or part of, in order. It needs
  // every sealed copy that is not durably superseded.
  absl::StatusOr<std::vector<CopyId>> Pending(IndexId index, CopyId after, int64_t limit);
  absl::StatusOr<int64_t> CountPending(IndexId index, CopyId after);
  absl::StatusOr<int64_t> CountNeeded();

  absl::Status AddSpan(IndexId index, const DocSpan& span);
  absl::Status RemoveSpan(IndexId index, const DocSpan& span);
  // The first few, in order.
  absl::StatusOr<std::vector<DocSpan>> SpansOf(IndexId index, CopyId copy, int64_t limit);
  // Nothing for a document whose copy has been removed.
  absl::StatusOr<std::optional<DocSpan>> SpanHolding(IndexId index, int64_t doc);

 private:
  Database& db_;
};

// Whether `status`, from a statement on an index's FTS5 table, means that the table is unusable.
bool IsIndexDamage(const absl::Status& status);

}  // namespace coldshard
