#include "storage/feed/page_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "storage/codec/token.h"
#include "storage/feed/burial.h"
#include "storage/feed/compaction.h"
#include "storage/feed/cursor.h"
#include "storage/feed/sealed_table.h"
#include "storage/feed/state.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// A page ends with the change that reaches this, which keeps it within gRPC's default limit.
constexpr int64_t kFeedPageBytes = kMiB;

// Bounds the snapshot of a consumer that asks for a kind that few revisions belong to.
constexpr int64_t kMostKeysScanned = 65'536;

bool HasNull(std::string_view tuple) {
  for (ByteReader in(tuple); !in.empty();) {
    if (ReadValue(in).is_null()) {
      return true;
    }
  }
  return false;
}

enum EntryColumn { kRevision, kKind, kKey, kRowid, kIsLive, kHasRow, kRow };

// The keys with revisions in (?1, ?2]. Those of `joined`, whose id is ?3, come with their rows.
std::string SelectEntries(const FeedKind* joined) {
  std::string columns;
  std::string join;
  if (joined != nullptr) {
    const TableInfo& table = *joined->table->info;
    columns = fmt::format(", {} NOTNULL, {}", joined->RowidSql(), ColumnList("t", table.columns));
    join = fmt::format("LEFT JOIN {} t ON k.kind = ?3 AND {} = k.row_id", InMain(table.name),
                       joined->RowidSql());
  }
  return fmt::format(R"(SELECT k.revision, k.kind, k.key, k.row_id, k.deleted_at_ms ISNULL {}
                        FROM coldshard_feed_keys k {} WHERE k.revision > ?1 AND k.revision <= ?2
                        ORDER BY k.revision)",
                     columns, join);
}

class PageReader {
 public:
  PageReader(ArchivedChanges& archived, int64_t page_size)
      : archived_(archived), page_size_(page_size) {}

  absl::Status ReadRoot(RootConnection& root, const FeedState& state, const FeedRequest& request) {
    page_.schema = root.shared_schema();
    RETURN_IF_ERROR(Open(root, state, request));
    through_ = state.head;
    ASSIGN_OR_RETURN(const std::optional<int64_t> bucket,
                     FindNextBucket(root.db(), cursor_.position));
    RETURN_IF_ERROR(bucket ? PlanArchive(root, *bucket) : absl::OkStatus());
    RETURN_IF_ERROR(ReadKeys(root));
    RETURN_IF_ERROR(ReadEvents(root.db()));
    ASSIGN_OR_RETURN(const bool uncompacted, NeedsCompaction(root));
    ASSIGN_OR_RETURN(const bool unburied, NeedsBurial(root));
    settled_ = !uncompacted && !unburied;
    return absl::OkStatus();
  }

  absl::Status ReadArchive() {
    if (window_ == nullptr && !plan_.parts.empty() && archived_after_ < through_) {
      ASSIGN_OR_RETURN(window_, archived_.Read(plan_, archived_after_));
      TakeArchived();
    }
    if (window_ != nullptr) {
      archived_.ReadAhead(std::move(next_plan_));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<FeedPage> Finish() && {
    auto found = std::exchange(page_.changes, {});
    std::ranges::stable_sort(found, {}, &Change::revision);
    page_.changes.reserve(found.size());
    Tally tally;
    for (const Change& change : found) {
      // SQLite lets several rows share such a key.
      const bool nameless = change.kind != nullptr && HasNull(change.key);
      if (change.revision <= through_ && nameless && !change.row.empty()) {
        return Error(Reason::kUnsafeSchema,
                     fmt::format("a row of {} has NULL in its key, so the feed cannot name it",
                                 Printable(change.kind->name())),
                     "give that row a key, or delete it");
      }
      if (change.revision <= through_ && !nameless) {
        Take(change, tally);
      }
    }
    page_.owners = {from_root_, window_};
    cursor_.position = through_;
    page_.cursor = EncodeCursor(cursor_);
    page_.caught_up = settled_ && through_ == cursor_.seen_head;
    return std::move(page_);
  }

 private:
  // How much of a page one source, or the merge of them all, has filled.
  struct Tally {
    int64_t changes = 0;
    int64_t bytes = 0;
  };

  // A source that fills a page ends it there: what the others have further on must wait.
  void Take(const Change& change, Tally& tally) {
    tally.bytes += change.bytes();
    if (++tally.changes == page_size_ || tally.bytes >= kFeedPageBytes) {
      through_ = change.revision;
    }
    page_.changes.emplace_back(change);
  }

  absl::Status PlanArchive(RootConnection& root, int64_t bucket) {
    const int64_t start = bucket * kBucketRevisions;
    through_ = std::min(through_, start + kBucketRevisions - 1);
    archived_after_ = std::max(cursor_.position, start - 1);
    // Each revision before the bucket may be a change, and fill the page.
    if (start - cursor_.position > page_size_) {
      through_ = std::min(through_, archived_after_);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(plan_, PlanBucket(root, bucket, page_.kinds));
    if (cursor_.position < std::max<int64_t>(start, 1)) {  // The page that enters the bucket.
      ASSIGN_OR_RETURN(next_plan_, PlanBucket(root, bucket + 1, page_.kinds));
    }
    // Rows that are at hand go first, lest the root's be read far past where they end the page.
    window_ = archived_.Find(plan_, archived_after_);
    if (window_ != nullptr) {
      TakeArchived();
    }
    return absl::OkStatus();
  }

  void TakeArchived() {
    const std::vector<Change>& changes = window_->changes;
    through_ = std::min(through_, window_->through);
    Tally tally;
    for (auto change = std::ranges::upper_bound(changes, archived_after_, {}, &Change::revision);
         change != changes.end() && change->revision <= through_; ++change) {
      Take(*change, tally);
    }
  }

  absl::Status Open(RootConnection& root, const FeedState& state, const FeedRequest& request) {
    const FeedPlan& plan = *root.schema().feed;
    const std::vector<std::string> kinds = NormalizeKinds(request.kinds);
    cursor_ = {
        .epoch = state.epoch, .position = state.floor, .began_at = state.head, .kinds = kinds};
    if (!request.cursor.empty()) {
      ASSIGN_OR_RETURN(cursor_, DecodeCursor(request.cursor));
      RETURN_IF_ERROR(CheckCursor(root.db(), state, cursor_));
      RETURN_IF_ERROR(CheckKinds(cursor_, kinds));
    }
    for (const std::string& name : request.kinds) {
      if (plan.Find(name) == nullptr) {
        return Error(Reason::kBadRequest, fmt::format("the feed has no table {}", Printable(name)),
                     "name one of: " + Join(plan.kinds, ", ", [](const FeedKind& kind) {
                       return Printable(kind.name());
                     }));
      }
    }
    for (const FeedKind& kind : plan.kinds) {
      if (kinds.empty() || HasName(kinds, kind.name())) {
        page_.kinds.push_back(&kind);
      }
    }
    cursor_.seen_head = state.head;
    ASSIGN_OR_RETURN(cursor_.seen_run, FindRun(root.db(), state.head));
    return absl::OkStatus();
  }

  absl::Status ReadKeys(RootConnection& root) {
    Database& db = root.db();
    ASSIGN_OR_RETURN(kind_ids_, ReadKindIds(root));
    ASSIGN_OR_RETURN(
        const int64_t first_id,
        db.Sql("SELECT kind FROM coldshard_feed_keys WHERE revision > ? LIMIT 1", cursor_.position)
            .Int());
    // Most changes are of one kind, and the first is likely to be. A join gets those rows at a
    // fraction of the cost of a statement for each.
    const FeedKind* joined = FindKind(first_id);
    joined = joined == nullptr || joined->select_by_rowid.empty() ? nullptr : joined;
    Tally tally;
    int64_t scanned = 0;
    absl::Status status;
    status.Update(db.Sql(SelectEntries(joined), cursor_.position, through_, first_id)
                      .While([&](const Row& entry) {
                        status = ReadEntry(db, entry, joined, tally);
                        const int64_t revision = entry.Int(kRevision);
                        through_ = ++scanned == kMostKeysScanned ? revision : through_;
                        return status.ok() && revision < through_;
                      }));
    return status;
  }

  // Null if it was not asked for.
  const FeedKind* FindKind(int64_t id) const {
    const auto kind = std::ranges::find(
        page_.kinds, id, [&](const FeedKind* each) { return kind_ids_[each->position]; });
    return kind == page_.kinds.end() ? nullptr : *kind;
  }

  absl::Status ReadEntry(Database& db, const Row& entry, const FeedKind* joined, Tally& tally) {
    const FeedKind* const kind = FindKind(entry.Int(kKind));
    if (kind == nullptr) {
      return absl::OkStatus();
    }
    Change change{.revision = entry.Int(kRevision), .kind = kind, .key = entry.String(kKey)};
    const bool live = entry.Int(kIsLive) != 0;
    const auto read_row = [&](const Row& row, int first = 0) {
      row_.clear();
      row.Encode(first, row.size() - first, row_);
      if (PickEncoded(row_, kind->key_positions) == change.key) {
        change.row = row_;
      }
      return false;
    };
    // The rowid is a hint, which spares a search of the key's index.
    if (live && kind == joined && entry.Int(kHasRow) != 0) {
      read_row(entry, kRow);
    } else if (live && !kind->select_by_rowid.empty()) {
      RETURN_IF_ERROR(db.Sql(kind->select_by_rowid, entry[kRowid]).While(read_row));
    }
    if (live && change.row.empty()) {
      RETURN_IF_ERROR(db.Sql(kind->select_by_key, Spread(change.key)).While(read_row));
    }
    // A row that has gone since is in the log, and its tombstone will follow.
    if (!live || !change.row.empty()) {
      Take(from_root_->emplace_back(std::move(change)), tally);
    }
    return absl::OkStatus();
  }

  absl::Status ReadEvents(Database& db) {
    Tally tally;
    return db
        .Sql(R"(SELECT revision, name, session_key FROM coldshard_feed_events
                WHERE revision > ? AND revision <= ?)",
             cursor_.position, through_)
        .While([&](const Row& row) {
          Change event{.revision = row.Int(0), .event = row.String(1), .key = row.String(2)};
          Take(from_root_->emplace_back(std::move(event)), tally);
          return row.Int(0) < through_;
        });
  }

  ArchivedChanges& archived_;
  const int64_t page_size_;
  FeedCursor cursor_;
  FeedPage page_;
  std::vector<int64_t> kind_ids_;  // By position.
  int64_t through_ = 0;            // Every source has been read up to this revision.
  int64_t archived_after_ = 0;
  BucketPlan plan_;
  BucketPlan next_plan_;
  std::shared_ptr<const Window> window_;
  std::shared_ptr<std::deque<Change>> from_root_ = std::make_shared<std::deque<Change>>();
  bool settled_ = false;
  std::string row_;
};

}  // namespace

absl::StatusOr<std::optional<FeedPage>> ReadFeedPage(RootFile& file, ArchivedChanges& archived,
                                                     const Binding& binding,
                                                     const FeedRequest& request) {
  ASSIGN_OR_RETURN(const int64_t page_size, PageSize(request.page_size));
  PageReader reader(archived, page_size);
  bool current = false;
  RETURN_IF_ERROR(file.Read(binding, [&](RootConnection& root) {
    ASSIGN_OR_RETURN(const std::optional<FeedState> state, ReadFeedState(root));
    current = IsCurrent(state, root);
    return state && current ? reader.ReadRoot(root, *state, request) : absl::OkStatus();
  }));
  if (!current) {
    return std::nullopt;
  }
  const absl::Status read = reader.ReadArchive();
  if (Is(read, Reason::kLocationChanged)) {
    return std::nullopt;
  }
  RETURN_IF_ERROR(read);
  ASSIGN_OR_RETURN(FeedPage page, std::move(reader).Finish());
  return page;
}

}  // namespace coldshard
