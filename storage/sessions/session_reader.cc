#include "storage/sessions/session_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "storage/codec/sha256.h"
#include "storage/codec/token.h"
#include "storage/root/eligibility.h"
#include "storage/root/session_sql.h"
#include "storage/root/survey.h"
#include "storage/sessions/archive_page.h"
#include "storage/sessions/root_page.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// What a page token holds: the last row returned.
struct Position {
  Tuple key;
  int64_t in_copy = -1;
  // A rowid that is not a declared key can change in a restore or a VACUUM. This finds the row
  // again.
  std::string identity;
  Tuple era;  // In the same era, it was the application that moved the row, and it is not followed.
};

struct Merged {
  std::vector<PageRow> rows;
  bool more = false;  // Whether rows may follow them.
};

class SessionReader {
 public:
  SessionReader(RootFile& file, ArchiveReader& archive, const Binding& binding,
                const ReadRequest& request)
      : file_(file), archive_(archive), binding_(binding), request_(request) {}

  absl::StatusOr<ReadResult> Read() {
    ASSIGN_OR_RETURN(const int64_t page_size, PageSize(request_.page_size));
    RETURN_IF_ERROR(file_.Read(binding_, [&](RootConnection& root) { return Describe(root); }));
    if (is_anchor_) {
      return std::move(result_);
    }
    const Tuple scope{Value::Blob(request_.key.bytes()),
                      Value::Text(absl::AsciiStrToLower(result_.table)),
                      Value::Integer(request_.newest_first ? 1 : 0)};
    ASSIGN_OR_RETURN(const Tuple token, OpenToken(scope, request_.page_token, 4));
    Position after;
    if (const std::vector<Value> values = token.values(); !values.empty()) {
      after = {Tuple(std::string(values[0].bytes)), values[1].integer, std::string(values[2].bytes),
               Tuple(std::string(values[3].bytes))};
    }
    ASSIGN_OR_RETURN(Merged page, ReadAfter(after, page_size));
    const size_t size = Cut(page.rows, page_size);
    if (size > 0 && (page.more || size < page.rows.size())) {
      const PageRow& last = page.rows[size - 1];
      result_.next_page_token =
          MakeToken(scope, {Value::Blob(last.key.bytes()), Value::Integer(last.in_copy),
                            Value::Blob(Identity(last)), Value::Blob(era_.bytes())});
    }
    for (size_t i = 0; i < size; ++i) {
      result_.rows.push_back(std::move(page.rows[i].content));
    }
    return std::move(result_);
  }

 private:
  // Settles the session and the table. For the anchor, that is the whole read.
  absl::Status Describe(RootConnection& root) {
    const RootSchema& schema = root.schema();
    ASSIGN_OR_RETURN(key_, ResolveKey(root, request_.key));
    const std::string& name = request_.table;
    is_anchor_ = schema.anchor != nullptr && (name.empty() || SameName(name, schema.anchor->name));
    const MovedTable* table = name.empty() ? &schema.tables.front() : schema.FindTable(name);
    if (!is_anchor_ && table == nullptr) {
      return NoSuchTable(schema, name);
    }
    const TableInfo& info = is_anchor_ ? *schema.anchor : *table->info;
    const size_t next = is_anchor_ ? 0 : table->position + 1;
    result_ = {.table = info.name,
               .next_table = next < schema.tables.size() ? schema.tables[next].info->name : ""};
    for (const ColumnInfo& column : info.columns) {
      result_.columns.push_back(column.name);
    }
    hidden_rowid_ = !info.without_rowid && !info.has_integer_key;
    primary_key_ = PositionsOf(info, PrimaryKeyOf(info));
    if (is_anchor_) {
      RETURN_IF_ERROR(OpenToken({}, request_.page_token, 0).status());
      ASSIGN_OR_RETURN(const Tuple row, Eligibility(schema).ReadAnchor(root.db(), key_));
      result_.rows.assign(row.empty() ? 0 : 1, row.bytes());
    }
    return absl::OkStatus();
  }

  std::string Identity(const PageRow& row) const {
    constexpr size_t kIdentityBytes = 12;
    if (!hidden_rowid_) {
      return "";
    }
    const std::string key = Tuple(Pick(DecodeTuple(row.content), primary_key_)).bytes();
    return Sha256().Update(key.empty() ? row.content : key).Finish().substr(0, kIdentityBytes);
  }

  // How many of `rows` make the page. Rows with one key stay together, since a token cannot part
  // them.
  static size_t Cut(const std::vector<PageRow>& rows, int64_t page_size) {
    size_t size = 0;
    for (size_t bytes = 0; size < rows.size(); ++size) {
      bytes += rows[size].content.size();
      const bool full = std::cmp_greater_equal(size, page_size) || bytes > PageRange::kPageBytes;
      if (size > 0 && full && rows[size].key != rows[size - 1].key) {
        break;
      }
    }
    return size;
  }

  absl::StatusOr<Merged> ReadAfter(Position after, int64_t page_size) {
    for (bool searched = false;;) {
      // One more at each end: the row to resume from, and one to show that there are more.
      ASSIGN_OR_RETURN(Merged page, ReadMerged({after.key, request_.newest_first,
                                                static_cast<size_t>(page_size) + 2},
                                               after.in_copy));
      const auto rest =
          std::ranges::find_if(page.rows, [&](const PageRow& row) { return row.key != after.key; });
      const bool found = after.identity.empty() || after.key.empty() || after.era == era_ ||
                         std::any_of(page.rows.begin(), rest, [&](const PageRow& row) {
                           return Identity(row) == after.identity;
                         });
      if (found || searched) {
        page.rows.erase(page.rows.begin(), rest);
        return page;
      }
      ASSIGN_OR_RETURN(const std::optional<Tuple> key, FindRenumbered(after));
      // If the row is simply gone, its old place is right. If not, it may yet move once more.
      searched = !key || *key == after.key;
      after.key = key.value_or(after.key);
    }
  }

  // Reads the whole table, but only when the row that a token names is not where it was.
  absl::StatusOr<std::optional<Tuple>> FindRenumbered(const Position& lost) {
    constexpr size_t kRowsAtOnce = 4096;
    std::optional<Tuple> best;
    const int64_t old_rowid = lost.key.values()[0].integer;
    for (Position at;;) {
      ASSIGN_OR_RETURN(const Merged page,
                       ReadMerged({at.key, /*backwards=*/false, kRowsAtOnce}, at.in_copy));
      for (const PageRow& row : page.rows) {
        if (Identity(row) == lost.identity) {
          best = row.key;
          if (row.key.values()[0].integer >= old_rowid) {  // A restore only raises rowids.
            return best;
          }
        }
      }
      if (!page.more) {
        return best;
      }
      at = {page.rows.back().key, page.rows.back().in_copy};
    }
  }

  absl::StatusOr<Merged> ReadMerged(const PageRange& range, int64_t likely_start) {
    std::vector<ArchiveReader::ChunkPtr> chunks;
    std::optional<Marker> marker;
    for (;;) {
      std::optional<int64_t> missing_row;
      absl::StatusOr<Merged> page =
          file_.Get(binding_, [&](RootConnection& root) -> absl::StatusOr<Merged> {
            const MovedTable* table = root.schema().FindTable(result_.table);
            if (table == nullptr ||
                !std::ranges::equal(table->info->columns, result_.columns, {}, &ColumnInfo::name)) {
              return Error(Reason::kBusy, "the schema changed during the read", "try again");
            }
            if (!range.from.empty() && range.from.values().size() != table->row_key.size()) {
              return Error(Reason::kBadPageToken, "the table's key has changed",
                           "read it from the start");
            }
            const Generation previous = marker ? marker->generation : Generation{};
            ASSIGN_OR_RETURN(era_, root.markers().RowidEra());
            ASSIGN_OR_RETURN(marker, root.markers().Find(key_));
            if (!marker || !marker->has_left()) {
              ASSIGN_OR_RETURN(PageRows rows,
                               ReadRootPage(root, *table, key_, std::nullopt, range));
              return Merge(root, *table, range, std::move(rows), PageRows(range));
            }
            RETURN_IF_ERROR(CheckTablesStillMove(root.schema(), *marker));
            if (marker->generation != previous) {
              chunks.clear();
            }
            ArchivePage from_copy(root, *table, *marker, archive_, chunks);
            absl::StatusOr<PageRows> archived = from_copy.Read(range, likely_start);
            missing_row = from_copy.missing_row();
            RETURN_IF_ERROR(archived.status());
            ASSIGN_OR_RETURN(PageRows rows, ReadRootPage(root, *table, key_, marker, range));
            return Merge(root, *table, range, std::move(rows), *std::move(archived));
          });
      if (!missing_row) {
        return page;
      }
      ASSIGN_OR_RETURN(chunks.emplace_back(),
                       archive_.Load(*marker, *missing_row, request_.likely_shard));
    }
  }

  // Stops where a tier that may have more runs out.
  absl::StatusOr<Merged> Merge(RootConnection& root, const MovedTable& table,
                               const PageRange& range, PageRows in_root, PageRows archived) const {
    Merged merged{.more = in_root.full() || archived.full()};
    auto a = in_root.rows().begin();
    auto b = archived.rows().begin();
    for (;;) {
      const bool has_a = a != in_root.rows().end();
      const bool has_b = b != archived.rows().end();
      if ((!has_a && (in_root.full() || !has_b)) || (!has_b && archived.full())) {
        return merged;
      }
      int64_t order = has_a ? -1 : 1;
      if (has_a && has_b) {
        ASSIGN_OR_RETURN(order, CompareRowKeys(root.db(), table, a->key, b->key));
        order *= range.backwards ? -1 : 1;
      }
      // As in a restore, a stray that is the archived row under the same declared key counts once.
      const bool twins = order == 0 && !primary_key_.empty() && a->content == b->content;
      if (order >= 0) {
        merged.rows.push_back(std::move(*b++));
      }
      if (order <= 0 && !twins) {
        merged.rows.push_back(std::move(*a));
      }
      a += order <= 0 ? 1 : 0;
    }
  }

  RootFile& file_;
  ArchiveReader& archive_;
  const Binding& binding_;
  const ReadRequest& request_;

  SessionKey key_;
  Tuple era_;  // Of the last snapshot.
  bool is_anchor_ = false;
  bool hidden_rowid_ = false;
  std::vector<size_t> primary_key_;
  ReadResult result_;
};

}  // namespace

absl::StatusOr<ReadResult> ReadSession(RootFile& file, ArchiveReader& archive,
                                       const Binding& binding, const ReadRequest& request) {
  absl::StatusOr<ReadResult> result = SessionReader(file, archive, binding, request).Read();
  return Is(result.status(), Reason::kLocationChanged)
             ? SessionReader(file, archive, binding, request).Read()
             : std::move(result);
}

absl::Status NoSuchTable(const RootSchema& schema, const std::string& name) {
  const std::string moved =
      Join(schema.tables, ", ", [](const MovedTable& table) { return table.info->name; });
  return Error(
      Reason::kBadRequest, fmt::format("sessions have no table {}", Printable(name.substr(0, 200))),
      Printable(fmt::format("name one of: {}{}",
                            schema.anchor == nullptr ? "" : schema.anchor->name + ", ", moved)));
}

}  // namespace coldshard
