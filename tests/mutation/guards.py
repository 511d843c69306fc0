"""Each safety guard, how to remove it, and the tests that must then fail."""

from typing import NamedTuple


class Guard(NamedTuple):
    name: str
    file: str
    pattern: str  # A regular expression that matches exactly once.
    replacement: str
    tests: str  # A GoogleTest filter for protocol_test.


GUARDS = [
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
          "Abandoning.RacingAFinalize*"),
    Guard("a root that has finalized refuses an abandon", "storage/root/root_store.cc",
          r"(?=return TooLate\(\);)", "if (marker->rows < 0) ", "Abandoning.RacingAFinalize*"),
    Guard("stores check the epoch", "storage/ledger.cc",
          r"\?2 < epoch OR", "", "*BothStoresOf*/2"),
    Guard("stores keep a tombstone", "storage/ledger.cc",
          r"abandoned AND NOT \?3", "0 AND ?3", "Epoch.ATombstone*"),
    Guard("stores refuse migrations that are long closed", "storage/ledger.cc",
          r"\?1 < oldest_open_migration", "0", "Epoch.TheFirstPurge*"),
    Guard("each purge batch checks the epoch", "storage/root/copy_stream.cc",
          r"\? root.ledger\(\).CheckLease\(move.lease\)", "? absl::OkStatus()", "Epoch.APurgeStops*"),
    Guard("the journal checks the epoch", "storage/journal/migrations.cc",
          r"AND state = \? AND epoch = \?", "AND state = ? AND ? > 0", "Epoch.TheJournalRefusesIt"),
    Guard("seal compares hashes", "storage/shard/shard_store.cc",
          r"if \(outcome.stats.hash != move.hash\) \{", "if (false) {", "Moving.ACopyThatLacks*"),
    Guard("finalize hashes again after an outside write", "storage/root/departure.cc",
          r"reading->digest.hash != move.hash", "false", "Moving.ABlobWrite*"),
    Guard("a purge compares each row with the copy", "storage/root/purge.cc",
          r"found\[column\] != ReadValue\(in\)", "found[column] != ReadValue(in) && column < 0",
          "*BlobWrite_after_Finalize"),
    Guard("a purge keeps a row that is referred to", "storage/root/purge.cc",
          r"found.Int\(columns\) == 0", "false", "Moving.ARowThatComesToBeReferenced*"),
]
