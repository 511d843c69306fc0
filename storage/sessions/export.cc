#include "storage/sessions/export.h"

#include <fmt/core.h>

#include "storage/root/root_objects.h"
#include "storage/root/row_inserter.h"
#include "storage/root/session_sql.h"
#include "storage/root/survey.h"
#include "storage/sessions/root_page.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr int64_t kRowsPerHeartbeat = 4096;
constexpr int64_t kMarkersAtOnce = 256;

// Copies the root's part of the sessions, and its markers into TEMP tables. The rest is then a
// restore, into the file in place of the root.
class Exporter {
 public:
  Exporter(Database& out, const Progress& progress) : out_(out), progress_(progress) {}

  absl::Status CopyRoot(RootConnection& root, const std::optional<SessionKey>& given) {
    schema_ = root.shared_schema();
    std::optional<Marker> marker;
    if (given) {
      ASSIGN_OR_RETURN(key_, ResolveKey(root, *given));
      ASSIGN_OR_RETURN(marker, root.markers().Find(key_));
      generation_ = marker ? marker->generation : Generation{};
    }
    if (schema_->anchor != nullptr) {
      RETURN_IF_ERROR(CopyTable(root, *schema_->anchor_table, given.has_value(), std::nullopt));
    }
    for (const MovedTable& table : schema_->tables) {
      RETURN_IF_ERROR(CopyTable(root, table, given.has_value(), marker));
    }
    for (const char* name :
         {"coldshard_sessions", "coldshard_voids", "coldshard_renumbered", "coldshard_repairs"}) {
      if (const SchemaObject* table = FindNamed(schema_->catalog.ours, name); table != nullptr) {
        RETURN_IF_ERROR(out_.Script("CREATE TEMP" + table->sql.substr(table->sql.find(' '))));
        const std::string only =
            given ? fmt::format(" WHERE generation = {}", Raw(generation_)) : "";
        RETURN_IF_ERROR(CopyRows(root, fmt::format("SELECT * FROM {}{}", name, only), name));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddArchivedRows(ArchiveReader& archive) {
    Markers markers(out_, *schema_);
    for (Generation after{};;) {
      ASSIGN_OR_RETURN(std::vector<Marker> page, markers.List(after, kMarkersAtOnce));
      if (page.empty()) {
        return absl::OkStatus();
      }
      after = page.back().generation;
      for (Marker& marker : page) {
        ASSIGN_OR_RETURN(const bool deleted, markers.IsDeleted(marker));
        if (marker.has_left() && !deleted) {
          RETURN_IF_ERROR(archive.Stream(
              marker, marker.first_row_to_read(), marker.rows, "",
              [&](const ChunkDecoder::Rows& chunk) { return AddChunk(markers, marker, chunk); }));
        }
      }
    }
  }

 private:
  absl::Status CopyTable(RootConnection& root, const MovedTable& table, bool one_session,
                         const std::optional<Marker>& marker) {
    const TableInfo& info = *table.info;
    RETURN_IF_ERROR(out_.Sql(info.sql).Run());
    std::vector<std::string> names;
    if (!info.without_rowid && !info.has_integer_key) {
      names.push_back(table.row_key[0].name);
    }
    for (const ColumnInfo& column : info.columns) {
      if (!column.generated) {
        names.push_back(column.name);
      }
    }
    std::string select =
        fmt::format("SELECT {} FROM {} t",
                    Join(names, ", ", [](const std::string& name) { return Qualified("t", name); }),
                    InMain(info.name));
    if (one_session) {
      ASSIGN_OR_RETURN(const std::vector<std::string> sources, FindRootRows(root, table, marker));
      const std::string row_key = ColumnList("t", table.row_key);
      select += fmt::format(" WHERE ({}) IN ({})", row_key,
                            Join(sources, " UNION ALL ", [&](const std::string& from) {
                              return fmt::format("SELECT {} {}", row_key, from);
                            }));
    }
    RETURN_IF_ERROR(
        CopyRows(root, select, fmt::format("{}({})", InMain(info.name), Join(names, ", ", Quote))));
    ASSIGN_OR_RETURN(const std::vector<std::string> indexes,
                     root.db()
                         .Sql(R"(SELECT sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = ?
                                   AND sql NOTNULL AND name NOT GLOB 'coldshard_*')",
                              info.name)
                         .All(FirstString));
    for (const std::string& index : indexes) {
      RETURN_IF_ERROR(out_.Sql(index).Run());
    }
    return absl::OkStatus();
  }

  absl::Status CopyRows(RootConnection& root, const std::string& select,
                        const std::string& target) {
    std::string insert;
    std::string values;
    return root.db().Sql(select, Spread(key_), generation_).Each([&](const Row& row) {
      if (insert.empty()) {
        insert =
            fmt::format("INSERT OR ABORT INTO {} VALUES ({})", target, Parameters(1, row.size()));
      }
      values.clear();
      row.Encode(0, row.size(), values);
      RETURN_IF_ERROR(out_.Sql(insert, Spread(values)).Run());
      return ++rows_ % kRowsPerHeartbeat == 0 ? progress_(0, 0) : absl::OkStatus();
    });
  }

  absl::Status AddChunk(Markers& markers, Marker& marker, const ChunkDecoder::Rows& chunk) {
    int64_t row = chunk.first_row;
    for (const RowRun& run : chunk.runs) {
      const TableLayout& sealed = (*chunk.layout)[run.table()];
      ASSIGN_OR_RETURN(const MovedTable* table, FindTodaysTable(*schema_, sealed));
      ASSIGN_OR_RETURN(const std::vector<bool> voids,
                       markers.Voids(marker.generation, row, run.size()));
      const int64_t table_start = marker.RowsOf(table->info->name).first;
      RowInserter inserter(out_, RowInserter::Target::kExport, *schema_, *table, sealed);
      for (size_t i = 0; i < run.size(); ++i, ++row) {
        marker.last_rowid = row == table_start ? 0 : marker.last_rowid;
        if (row >= marker.first_row_to_read() && !voids[i]) {
          RETURN_IF_ERROR(
              inserter.Insert(run.content(i), run.side(i), ConflictPolicy::kRefuse, marker)
                  .status());
        }
      }
    }
    return progress_(0, 0);
  }

  Database& out_;
  const Progress& progress_;
  std::shared_ptr<const RootSchema> schema_;
  SessionKey key_;
  Generation generation_{};
  int64_t rows_ = 0;
};

}  // namespace

absl::Status ExportSessions(RootFile& file, ArchiveReader& archive, const Binding& binding,
                            const std::optional<SessionKey>& key, const std::filesystem::path& path,
                            const Progress& progress) {
  ASSIGN_OR_RETURN(const std::optional<std::string> encoding,
                   file.Get(binding, [](RootConnection& root) {
                     return root.db().Sql("PRAGMA main.encoding").First(FirstString);
                   }));
  // Writing the header fixes a file's encoding, which a Database reads when it opens.
  ASSIGN_OR_RETURN(std::unique_ptr<Database> out, Database::Open(path, Database::Mode::kExisting));
  RETURN_IF_ERROR(out->Script(fmt::format("PRAGMA encoding = {}; CREATE TABLE t(x); DROP TABLE t",
                                          Literal(encoding.value_or("UTF-8")))));
  ASSIGN_OR_RETURN(out, Database::Open(path, Database::Mode::kExisting));
  // Nobody sees the file until it is complete.
  RETURN_IF_ERROR(out->Script(R"(PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;
      PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; PRAGMA cache_size = -32768;
      BEGIN)"));
  Exporter exporter(*out, progress);
  RETURN_IF_ERROR(
      file.Read(binding, [&](RootConnection& root) { return exporter.CopyRoot(root, key); }));
  const absl::Status added = exporter.AddArchivedRows(archive);
  if (Is(added, Reason::kRestoreConflict)) {
    const std::string message = MessageOf(added);
    return Error(Reason::kRestoreConflict, message.substr(0, message.find('\n')),
                 "one file cannot hold both rows: export that session alone, or restore it with "
                 "--on-conflict");
  }
  RETURN_IF_ERROR(added);
  return out->Script("COMMIT");
}

}  // namespace coldshard
