"""Each safety guard, how to remove it, and the tests that must then fail."""

from typing import NamedTuple


class Guard(NamedTuple):
    name: str
    file: str
    pattern: str  # A regular expression.
    replacement: str
    tests: str  # A GoogleTest filter.
    program: str = "protocol_test"
    places: int = 1  # How often the pattern matches.


MOVES = [
    Guard("a table is headed once, however it is paged", "storage/codec/session_hash.cc",
          r"std::exchange\(current_table_, &table\) != &table", "true",
          "*TheStreamedHashEquals*/SessionOnly"),
    Guard("paging goes on past a NULL", "storage/root/index_scan.cc",
          r"column == nullptr \|\| column->not_null", "true",
          "*TheStreamedHashEquals*/NullsAndTies"),
    Guard("a statement reads one page", "storage/root/session_scan.cc",
          r"std::min\(max_rows, options_.page_rows\)", "max_rows",
          "*NoStatementHoldsMoreThanAPage/SessionOnly"),
    Guard("abandon asks the source first", "server/coordinator/attempt.cc",
          r"(?=Call\(Side::kSource, &Store::Abandon\);)", "Call(Side::kTarget, &Store::Abandon);",
          "Abandoning.AFinalizeJustBefore*"),
    Guard("a root that has finalized refuses an abandon", "storage/root/root_store.cc",
          r"(?=return TooLate\(\);)", "if (marker->rows < 0) ", "Abandoning.AFinalizeJustBefore*"),
    Guard("a cut of the log spares its frames", "storage/sql/write_ahead_log.cc",
          r"std::max\(used, size - bytes\)", "std::max<int64_t>(0, size - bytes)",
          "LargeLog.ACutSpares*", "search_test"),
    Guard("a cut of the log needs the write lock", "storage/sql/write_ahead_log.cc",
          r"!= SQLITE_TXN_WRITE", "< 0", "LargeLog.IsNotCutWithout*", "search_test"),
    Guard("a search that its score floor cut short asks again", "storage/search/round.cc",
          r"floor_ = request_.floor->score\(\);", "", "Searching.BetterMatches*", "search_test"),
    Guard("stores check the epoch", "storage/ledger.cc",
          r"\?2 < epoch OR", "", "*BothStoresOf*/2"),
    Guard("stores keep a tombstone", "storage/ledger.cc",
          r"abandoned AND NOT \?3", "0 AND ?3", "Epoch.ATombstone*"),
    Guard("stores refuse migrations that are long closed", "storage/ledger.cc",
          r"\?1 < oldest_open_migration", "0", "Epoch.TheFirstPurge*"),
    Guard("each purge batch checks the epoch", "storage/root/copy_stream.cc",
          r"\? root.ledger\(\).CheckLease\(move.lease\)", "? absl::OkStatus()",
          "Epoch.APurgeStops*"),
    Guard("the journal checks the epoch", "storage/journal/migrations.cc",
          r"AND state = \? AND epoch = \?", "AND state = ? AND ? > 0", "Epoch.TheJournalRefusesIt"),
    Guard("a restore shuts out the archive before it", "storage/root/copy_stream.cc",
          r"LeaseEpoch\{INT64_MAX\}", "LeaseEpoch{1}", "*.ALatePurgeCannotUndo*"),
    Guard("a restore of no rows shuts it out too", "storage/root/root_store.cc",
          r"RETURN_IF_ERROR\(ShutOutArchiver\(root, move\)\);", "", "*.ALatePrepareCannotFence*"),
    Guard("activate brings back what a late abandon took", "storage/root/root_store.cc",
          r"partial.insert\(move.generation\);", "", "*.ALateAbandonCannotStrand*"),
    Guard("a late match is not a void row", "storage/search/round.cc",
          r" && !void_rows_.contains\(.*?\)", "", "Searching.ARehomeInside*", "search_test"),
    Guard("seal compares hashes", "storage/shard/shard_store.cc",
          r"if \(outcome.stats.hash != move.hash\) \{", "if (false) {", "Moving.ACopyThatLacks*"),
    Guard("finalize hashes again after an outside write", "storage/root/departure.cc",
          r"reading->digest.hash != move.hash", "false", "Moving.ABlobWrite*"),
    Guard("a purge compares each row with the copy", "storage/root/purge.cc",
          r"found\[column\] != ReadValue\(in\)", "found[column] != ReadValue(in) && column < 0",
          "*BlobWrite_after_Finalize"),
    Guard("a purge keeps a row that is referred to", "storage/root/purge.cc",
          r"found.Int\(columns\) == 0", "false", "Moving.ARowThatComesToBeReferenced*"),
    Guard("a store that is an older backup is not believed", "storage/ledger.cc",
          r"info.revision < binding.min_revision", "false", "Failure.ARootPutBack*"),
]

COLLECTION = [
    Guard("GC waits out a spare's grace period", "server/upkeep/spares.cc",
          r"spare.superseded_at_ms > run.due_by_ms\(\)", "false", "Upkeep.ALateCollection*"),
    Guard("GC waits for an open migration", "server/upkeep/holds.cc",
          r"!open.has_value\(\)", "true", "Evidence.ASpareWaitsFor*"),
    Guard("GC keeps a copy that nothing superseded", "server/upkeep/spares.cc",
          r"if \(!superseded\)", "if (false)", "Upkeep.AHalfDeletedCopy*"),
    Guard("GC keeps a copy that the root counts on", "server/upkeep/spares.cc",
          r"return marked \?", "return false ?", "Evidence.ASpareIsKeptWhileTheRoot*"),
    Guard("GC verifies the copy that replaced a spare", "server/upkeep/spares.cc",
          r"twin\[0\].status.ok\(\)", "true", "Evidence.ASpareIsKeptWhileItsReplacement*"),
    Guard("GC's shard judges each copy again", "storage/shard/shard_upkeep.cc",
          r"return IsGarbage\(db, copy, superseded_by_ms\)", "return true",
          "Upkeep.TheShardJudges*"),
    Guard("GC stops at a freeze", "server/upkeep/spares.cc",
          r"project.CheckUnfrozen\(\)", "absl::OkStatus()", "Upkeep.AFreezeStops*"),
    Guard("GC stops at a shard that does not match", "server/upkeep/collect.cc",
          r"Is\(info.status\(\), Reason::kStoreMismatch\)", "false", "Evidence.NoShardIs*"),
    Guard("GC waits for a backup", "server/upkeep/spares.cc",
          r"RequireNoBackup\(db, project\)", "absl::OkStatus()",
          "BackupsWithoutGrace.ARehome*", "rescue_test"),
    Guard("GC's root checks when the session was deleted", "storage/root/discard.cc",
          r"coalesce\(anchor_deleted_at_ms, 0\) <=", "0 <=", "Evidence.TheRootRefuses*"),
    Guard("GC gives an anchor that returns its rows", "storage/root/discard.cc",
          r"if \(!holds\)", "if (false)", "*AnAnchorThatReturns*/4"),
    Guard("GC waits out an orphan's grace period", "server/upkeep/discards.cc",
          r"found_at_ms <= run_.due_by_ms\(\)", "true", "Upkeep.AnUnseenDeletion*"),
    Guard("GC stops when most anchors have vanished", "server/upkeep/recheck.cc",
          r"found >= kFewestToAlarm", "false", "Evidence.ManyAnchors*"),
]

RETENTION = [
    Guard("retention is off unless it is set", "server/upkeep/discards.cc",
          r"options_.retention > absl::ZeroDuration\(\)", "true", "Upkeep.ALateCollection*"),
    Guard("retention spares the young", "server/upkeep/discards.cc",
          r" - absl::ToInt64Milliseconds\(options_.retention\)", "", "Retention.ExpiresOnly*"),
    Guard("retention spares a later generation", "storage/journal/migrations.cc",
          r"location->archived_at_ms > plan.finished_by_ms.value_or\(INT64_MAX\)", "false",
          "Upkeep.AnExpiryMeant*"),
    Guard("retention spares a session with strays", "storage/root/discard.cc",
          r"return has_rows == 0", "return true", "Retention.SparesASession*"),
]

ERASURE = [
    Guard("erasure takes only its session's copies", "storage/shard/shard_upkeep.cc",
          r"WHERE session_key = \?", "WHERE ? NOTNULL", "Erasing.LeavesOtherSessions*"),
    Guard("erasure spares a later copy", "storage/shard/shard_upkeep.cc",
          r"AND id <= \?", "AND ? NOTNULL", "Erasing.ALateCall*"),
    Guard("erasure spares the anchor of a later archive", "storage/root/root_upkeep.cc",
          r"if \(marker\)(?= \{\s+return Error\(Reason::kSessionArchived)", "if (false)",
          "Erasing.ALateCall*"),
    Guard("erasure wipes the shards' files", "server/upkeep/erase.cc",
          r"shard.Wipe\(known\)", "absl::OkStatus()", "Erasing.LeavesNoChunk*"),
    Guard("erasure waits for a backup", "server/upkeep/erase.cc",
          r"RequireNoBackup\(db, project\)", "absl::OkStatus()",
          "BackupsWithoutGrace.ACopyThat*", "rescue_test", places=2),
]

RECOVERY = [
    Guard("recover gives up rows only with consent", "server/rescue/recover.cc",
          r"&& !request_.accept_loss", "&& false", "LostShard.RowsAreGivenUp*", "rescue_test"),
    Guard("recover doubts a root that was never claimed", "server/rescue/recover.cc",
          r"if \(report_.unclaimed_copies > 0", "if (false",
          "Recovering.ARootThatWasNever*", "rescue_test"),
    Guard("recover keeps unclaimed copies", "server/rescue/recover.cc",
          r"(?<=/\*live=\*/)!request_.discard_unclaimed", "false",
          "Recovering.AnOlderRoot*", "rescue_test"),
    Guard("recover prefers a sound copy", "server/rescue/census.cc",
          r"copies.size\(\) > 1 &&", "false &&", "Recovering.ASoundTwin*", "rescue_test"),
    Guard("recover never gives out an id again", "server/rescue/recover.cc",
          r"highest_ = std::max\(highest_, witness.credentials.highest_migration\);", "",
          "*JournalLoss.DuringAnArchive/2", "rescue_test"),
    Guard("recover changes nothing in a dry run", "server/rescue/recover.cc",
          r"if \(!request_.dry_run\)", "if (true)", "Recovering.ADryRun*", "rescue_test"),
    Guard("recover yields to a later run", "server/rescue/recover.cc",
          r"RequireRecovery\(db, project_.name\(\), run_\)", "absl::OkStatus()",
          "Recovering.ALaterRun*", "rescue_test", places=2),
]

GUARDS = MOVES + COLLECTION + RETENTION + ERASURE + RECOVERY
