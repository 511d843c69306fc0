#include "storage/root/departure.h"

#include <fmt/core.h>

#include <utility>

#include "storage/feed/compaction.h"
#include "storage/feed/moves.h"
#include "storage/root/checkup.h"
#include "storage/root/commit_step.h"
#include "storage/root/root_objects.h"
#include "storage/root/shapes.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

absl::Status Changed(std::string_view what) {
  return Error(Reason::kSessionChanged,
               fmt::format("{} during the move, so it was called off", what),
               "nothing: a later sweep will try again");
}

// Whether the move that `marker` records may go on.
absl::Status CheckLeaving(const std::optional<Marker>& marker, const RootSchema& schema) {
  if (!marker || marker->state != MarkerState::kLeaving) {
    return Changed("it was written to");
  }
  // A table that is rebuilt loses its fences, and VACUUM may renumber rows.
  return marker->schema_version == schema.version ? absl::OkStatus()
                                                  : Changed("the schema changed");
}

absl::Status CheckEligible(Database& db, const Eligibility& eligibility, const Move& move) {
  RETURN_IF_ERROR(eligibility.CheckFinished(db, move.key, move.finished_by_ms));
  RETURN_IF_ERROR(eligibility.CheckIds(db, move.key));
  return eligibility.CheckReferences(db, move.key);
}

absl::Status AddMarker(RootConnection& root, const Move& move) {
  RETURN_IF_ERROR(root.ledger().Admit(move.lease));
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(move.key));
  if (!marker) {
    return root.markers().Insert(
        {.generation = move.generation, .key = move.key, .schema_version = root.schema().version});
  }
  if (marker->generation != move.generation) {
    return Error(Reason::kSessionArchived, "another migration has archived it, or is doing so");
  }
  return marker->has_left() ? absl::OkStatus() : CheckLeaving(marker, root.schema());
}

absl::Status MarkArchived(RootConnection& root, Marker marker, const SessionDigest& digest,
                          const std::vector<int64_t>& last_rowids) {
  const RootSchema& schema = root.schema();
  marker.state = MarkerState::kArchived;
  marker.hash = digest.hash;
  marker.rows = marker.rows_in_root = digest.rows;
  // If nothing restricts the anchor today, a table that comes to will be assumed to have rows.
  marker.restricts_anchor = digest.rows > 0 && !schema.RestrictsAnchor();
  for (const MovedTable& table : schema.tables) {
    const int64_t rows = digest.table_rows[table.position];
    marker.table_rows.Append(Value::Text(table.info->name));
    marker.table_rows.Append(Value::Integer(rows));
    marker.restricts_anchor |= rows > 0 && schema.RestrictsAnchor(table);
    if (rows > 0 && table.generates_ids()) {
      RETURN_IF_ERROR(root.db()
                          .Sql("INSERT INTO coldshard_ids VALUES (?, ?, ?)", marker.generation,
                               table.info->name, last_rowids[table.position])
                          .Run());
    }
  }
  return root.markers().Update(marker);
}

}  // namespace

absl::StatusOr<BatchResult> Departure::Prepare(const Batch& batch, const Progress& progress) {
  Outcomes outcomes(batch);
  RETURN_IF_ERROR(file_.Read(batch.binding, [&](RootConnection& root) {
    RETURN_IF_ERROR(RequireSafeSchema(root, file_.options()));
    const Eligibility eligibility(root.schema());
    return outcomes.ForEach([&](const Move& move, Outcome&) {
      RETURN_IF_ERROR(root.ledger().CheckLease(move.lease));
      return CheckEligible(root.db(), eligibility, move);
    });
  }));
  bool noted = false;
  RETURN_IF_ERROR(CommitStep(file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
    RETURN_IF_ERROR(AddMarker(root, move));
    return std::exchange(noted, true) ? absl::OkStatus() : NoteShapes(root.db(), root.schema());
  }));
  RETURN_IF_ERROR(RecordParents(batch, outcomes, progress));
  // After the fences, so that each row has its last revision before it is read.
  RETURN_IF_ERROR(CompactFeed(file_, batch.binding, progress));
  return std::move(outcomes).Finish();
}

// Raises the fences of child tables. Their parents are fenced already, and no child is read until
// this is done, so a write either comes before the copy or cancels it.
absl::Status Departure::RecordParents(const Batch& batch, Outcomes& outcomes,
                                      const Progress& progress) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SessionScan> scan, SessionScan::Open(file_, progress));
  // One table of every session at a time, so that small sessions share their commits.
  for (const MovedTable& child : scan->schema().tables) {
    if (child.parent == nullptr) {
      continue;
    }
    const std::string insert =
        fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", Quote(LinkTable(child)),
                    Parameters(1, child.owner.key.size() + 1));
    std::vector<std::pair<const Move*, Tuple>> links;
    const auto flush = [&] {
      scan->EndSnapshot();
      return file_.WriteBatch(batch.binding, std::ssize(links), [&](RootConnection& root) {
        const Move* admitted = nullptr;
        for (const auto& [move, parent] : std::exchange(links, {})) {
          const size_t index = move - batch.moves.data();
          if (std::exchange(admitted, move) != move) {
            RETURN_IF_ERROR(outcomes.Record(index, root.ledger().Admit(move->lease)));
          }
          if (outcomes.ok(index)) {
            RETURN_IF_ERROR(root.db().Sql(insert, Spread(parent), move->generation).Run());
          }
        }
        return absl::OkStatus();
      });
    };
    RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome&) {
      scan->Start(move.key);
      return scan->ForEachParentKey(child, [&](Tuple parent) {
        links.emplace_back(&move, std::move(parent));
        return std::ssize(links) < file_.BatchWeight() ? absl::OkStatus() : flush();
      });
    }));
    RETURN_IF_ERROR(flush());
  }
  return absl::OkStatus();
}

absl::StatusOr<Departure::Reading> Departure::ReadSession(SessionScan& scan, const Wanted& wanted,
                                                          Chunker* chunker) {
  const RootSchema& schema = scan.schema();
  const StorageOptions& options = file_.options();
  Reading reading{.last_rowids = std::vector<int64_t>(schema.tables.size()),
                  .outside_writes = scan.outside_writes()};
  scan.Start(wanted.key);
  SessionHasher hasher(schema.layout);
  for (int64_t check_at_row = 0;;) {
    // Now and then, to stop early. It is Finalize that decides.
    if (hasher.rows() >= check_at_row) {
      ASSIGN_OR_RETURN(RootConnection* const root, scan.Snapshot());
      RETURN_IF_ERROR(root->ledger().CheckLease(wanted.lease));
      ASSIGN_OR_RETURN(const std::optional<Marker> marker, root->markers().Find(wanted.generation));
      RETURN_IF_ERROR(CheckLeaving(marker, schema));
      check_at_row = hasher.rows() + options.page_rows;
    }
    ASSIGN_OR_RETURN(std::optional<RowRun> run,
                     chunker == nullptr ? scan.Next(options.page_rows, options.chunk_bytes)
                                        : scan.Next(chunker->room_rows(), chunker->room_bytes()));
    if (!run) {
      break;
    }
    if (schema.feed != nullptr) {
      ASSIGN_OR_RETURN(RootConnection* const root, scan.Snapshot());
      RETURN_IF_ERROR(AttachRevisions(*root, hasher.rows(), *run, reading.spans));
    }
    hasher.Add(*run);
    if (schema.layout[run->table()].has_rowid()) {
      reading.last_rowids[run->table()] = DecodeTuple(run->side(run->size() - 1))[0].integer;
    }
    if (chunker != nullptr) {
      RETURN_IF_ERROR(chunker->Add(*std::move(run)));
    }
  }
  reading.digest = hasher.Finish();
  const absl::MutexLock lock(&mutex_);
  return readings_[wanted.generation] = std::move(reading);
}

absl::Status Departure::Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SessionScan> scan,
                   SessionScan::Open(file_, [](int64_t, int64_t) { return absl::OkStatus(); }));
  Chunker chunker(scan->schema().layout, file_.options(), [&](Piece piece) {
    scan->EndSnapshot();
    return sink(std::move(piece));
  });
  const PieceSink fail = [&](Piece failure) { return chunker.Fail(std::move(failure)); };
  RETURN_IF_ERROR(ServeEach(wanted, fail, [&](const Wanted& want, const ChunkSink&) {
    chunker.Start(&want - wanted.data(), want);
    RETURN_IF_ERROR(ReadSession(*scan, want, &chunker).status());
    return chunker.Finish();
  }));
  return chunker.Flush();
}

std::optional<Departure::Reading> Departure::Recall(Generation generation) {
  const absl::MutexLock lock(&mutex_);
  const auto found = readings_.find(generation);
  return found == readings_.end() ? std::nullopt : std::optional(found->second);
}

void Departure::Forget(Generation generation) {
  const absl::MutexLock lock(&mutex_);
  readings_.erase(generation);
}

absl::StatusOr<BatchResult> Departure::Hash(const Batch& batch, const Progress& progress) {
  Outcomes outcomes(batch);
  RETURN_IF_ERROR(file_.Read(batch.binding, [&](RootConnection& root) {
    return outcomes.ForEach(
        [&](const Move& move, Outcome&) { return root.ledger().CheckLease(move.lease); });
  }));
  ASSIGN_OR_RETURN(const std::unique_ptr<SessionScan> scan, SessionScan::Open(file_, progress));
  RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome& outcome) {
    std::optional<Reading> reading = Recall(move.generation);
    if (!reading) {
      ASSIGN_OR_RETURN(reading,
                       ReadSession(*scan, {move.lease, move.key, move.generation}, nullptr));
    }
    outcome.stats = {reading->digest.hash, reading->digest.rows, reading->digest.bytes};
    return absl::OkStatus();
  }));
  return std::move(outcomes).Finish();
}

// What was found outside the write lock, for the transaction to confirm.
struct Departure::Verdict {
  Reading reading;
  bool from_memory = false;  // Then it holds only if nobody has written since.
  Tuple anchor;
};

absl::StatusOr<Departure::Verdict> Departure::Judge(SessionScan& scan,
                                                    const Eligibility& eligibility,
                                                    const Move& move, bool trust_memory) {
  Verdict verdict;
  ASSIGN_OR_RETURN(RootConnection* const root, scan.Snapshot());
  RETURN_IF_ERROR(root->ledger().CheckLease(move.lease));
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root->markers().Find(move.generation));
  if (marker && marker->has_left()) {
    return verdict;
  }
  RETURN_IF_ERROR(CheckLeaving(marker, scan.schema()));
  RETURN_IF_ERROR(CheckEligible(root->db(), eligibility, move));
  ASSIGN_OR_RETURN(verdict.anchor, eligibility.ReadAnchor(root->db(), move.key));
  // Incremental blob I/O, and a REPLACE from another session, get past the fence.
  std::optional<Reading> reading = Recall(move.generation);
  verdict.from_memory =
      trust_memory && reading && reading->outside_writes == file_.outside_writes();
  if (!verdict.from_memory) {
    ASSIGN_OR_RETURN(reading, ReadSession(scan, {move.lease, move.key, move.generation}, nullptr));
  }
  if (reading->digest.hash != move.hash) {
    return Changed("its rows changed");
  }
  verdict.reading = *std::move(reading);
  return verdict;
}

absl::StatusOr<bool> Departure::TryFinalize(const Batch& batch, Outcomes& outcomes,
                                            const Progress& progress, bool trust_memory) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SessionScan> scan, SessionScan::Open(file_, progress));
  const Eligibility eligibility(scan->schema());
  std::map<Generation, Verdict> verdicts;
  RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome&) {
    ASSIGN_OR_RETURN(verdicts[move.generation], Judge(*scan, eligibility, move, trust_memory));
    return absl::OkStatus();
  }));
  scan->EndSnapshot();

  bool all_decided = true;
  RETURN_IF_ERROR(CommitStep(file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
    const Verdict& verdict = verdicts[move.generation];
    RETURN_IF_ERROR(root.ledger().Admit(move.lease));
    ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(move.generation));
    if (marker && marker->has_left()) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(CheckLeaving(marker, root.schema()));
    if (verdict.from_memory && verdict.reading.outside_writes != file_.outside_writes()) {
      all_decided = false;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Tuple anchor, eligibility.ReadAnchor(root.db(), move.key));
    if (anchor != verdict.anchor) {
      RETURN_IF_ERROR(eligibility.CheckFinished(root.db(), move.key, move.finished_by_ms));
    }
    RETURN_IF_ERROR(eligibility.CheckIds(root.db(), move.key));
    RETURN_IF_ERROR(NoteArchived(root, move, verdict.reading.spans));
    return MarkArchived(root, *marker, verdict.reading.digest, verdict.reading.last_rowids);
  }));
  return all_decided;
}

absl::StatusOr<BatchResult> Departure::Finalize(const Batch& batch, const Progress& progress) {
  Outcomes outcomes(batch);
  ASSIGN_OR_RETURN(const bool decided,
                   TryFinalize(batch, outcomes, progress, /*trust_memory=*/true));
  if (!decided) {
    RETURN_IF_ERROR(TryFinalize(batch, outcomes, progress, /*trust_memory=*/false).status());
  }
  for (const Move& move : batch.moves) {
    Forget(move.generation);
  }
  return std::move(outcomes).Finish();
}

}  // namespace coldshard
