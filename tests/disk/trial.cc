#include "tests/disk/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "server/coordinator/moves.h"
#include "storage/search/rebuild.h"

namespace coldshard {
namespace {

constexpr int kMessagesKept = 24;
constexpr const char* kReindex = "INSERT INTO search(search) VALUES ('rebuild');";

// As the command's exit status would have it.
absl::Status Verdict(const Tally& tally) {
  return tally.failed_sessions == 0 ? absl::OkStatus() : absl::UnknownError("a session failed");
}

}  // namespace

std::vector<std::string> Trial::Operations() {
  return {"FirstArchive",
          "ArchiveWithoutWal",
          "Sweep",
          "BulkSweep",
          "Purge",
          "Restore",
          "RestoreWithoutWal",
          "Rehome",
          "AbandonArchive",
          "AbandonRestore",
          "Gc",
          "Erase",
          "Rebuild",
          "Compact",
          "RecoverLostJournal",
          "RecoverOlderRoot"};
}

Trial::Operation Trial::Define(const std::string& name) {
  const auto archive = [this] { return Archive("a"); };
  const auto restore = [this] { return Restore("a"); };
  const auto drain = [this] {
    ASSIGN_OR_RETURN(const Tally tally, Drain());
    return Verdict(tally);
  };
  const auto abandon = [this] {
    ASSIGN_OR_RETURN(const MigrationId id, project().context().migrations.Newest(spec_.name));
    return Abandon(id).status();
  };
  const auto park = [this](const std::string& key) {
    EXPECT_OK(Archive(key));
    EXPECT_OK(ShardOf(key) == "one" ? absl::OkStatus() : Rehome(key));
  };
  const auto park_both = [park] {
    park("b");
    park("a");
  };
  const auto leave_wal = [this] {
    Stop();
    app_->Run("PRAGMA journal_mode = DELETE");
    Restart();
  };
  const auto archived = [this] { return IsArchived("a"); };
  const auto both_archived = [this] { return IsArchived("a") && IsArchived("b"); };
  const auto restored = [this] {
    return ShardOf("a").empty() && RowsInRoot("a") == 2 * kMessagesKept;
  };
  const auto abandoned = [this] { return Latest().state == MigrationState::kAbandoned; };
  const auto recover = [this] { return RecoverNow({.discard_unclaimed = true}).status(); };
  const auto recovered = [this] {
    return audit::CheckSafe(site()).empty() && Read("b", "messages").ok() && IsArchived("b");
  };
  const auto forget_a = [this] {
    twin_->Run(fmt::format("DELETE FROM sessions WHERE id = 'a'; {}", kReindex));
  };
  const std::map<std::string, Operation> operations{
      {"FirstArchive",
       {[this] {
          Stop();
          std::filesystem::remove(FileOf("journal"));
        },
        archive, archived}},
      {"ArchiveWithoutWal", {leave_wal, archive, archived}},
      {"Sweep", {[] {}, drain, both_archived}},
      {"BulkSweep",
       {.prepare = [this] { GrowSessions(); },
        .run = drain,
        .is_done = both_archived,
        .is_slow = true}},
      {"Purge", {[this, archive] { Interrupt("during Purge", archive); }, drain, archived}},
      {"Restore", {park_both, restore, restored}},
      {"RestoreWithoutWal",
       {[=] {
          leave_wal();
          park("a");
        },
        restore, restored}},
      {"Rehome",
       {park_both,
        [this] {
          Job job;
          return coldshard::Rehome(project(), job, Key("a"), "two");
        },
        [this] { return ShardOf("a") == "two"; }}},
      {"AbandonArchive",
       {[this, archive] { Interrupt("before Finalize", archive); }, abandon, abandoned}},
      {"AbandonRestore",
       {[=, this] {
          park_both();
          Interrupt("after Copy", restore);
        },
        abandon, abandoned}},
      // One copy is superseded by a rehome, and another's session is deleted.
      {"Gc",
       {[=, this] {
          park_both();
          EXPECT_OK(Rehome("b"));
          app_->Run("DELETE FROM sessions WHERE id = 'a'");
          forget_a();
          PassGrace();
        },
        [this] {
          Job job;
          RETURN_IF_ERROR(Collect(estate(), job, {}).status());
          return Verdict(job.tally());
        },
        [this] { return CopiesOn("one") == 0; }}},
      {"Erase",
       {[=] {
          park_both();
          forget_a();
        },
        [this] { return EraseNow("a").status(); },
        [this] {
          return CopiesOn("one") == 1 &&
                 app_->Int("SELECT count(*) FROM sessions WHERE id = 'a'") == 0;
        }}},
      {"Rebuild",
       {park_both,
        [this] {
          return RebuildIndex(*indexes_.at("one"), {.limits = {.rows = kMessagesKept}},
                              [](const RebuildProgress&) { return absl::OkStatus(); })
              .status();
        },
        [this] {
          return OpenShard("one").Int(
                     fmt::format("SELECT count(*) FROM search_indexes WHERE state = {} AND id > 1",
                                 Raw(IndexState::kActive))) == 1;
        }}},
      {"Compact",
       {park_both,
        [this] {
          ASSIGN_OR_RETURN(const Binding binding, project().binding());
          return project().root().Compact(binding, /*dry_run=*/false).status();
        },
        [this] {
          return app_->Int(
                     "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'coldshard_pin_*'") == 0;
        }}},
      {"RecoverLostJournal",
       {[=, this] {
          park("b");
          Interrupt("during Purge", archive);
          Stop();
          std::filesystem::remove(FileOf("journal"));
        },
        recover, recovered, /*starts_safe=*/false}},
      // A superseded copy becomes a home again, and a newer one is unclaimed.
      {"RecoverOlderRoot",
       {[=, this] {
          park("b");
          const std::filesystem::path older = Save("root");
          EXPECT_OK(Restore("b"));
          park("a");
          PutBack(older, "root");
          std::filesystem::remove(older);
        },
        recover, recovered, /*starts_safe=*/false}},
  };
  return operations.at(name);
}

void Trial::SetUp() {
  spec_.tables[0].search = {"body"};
  // A few chunks, and a few batches, to a session.
  storage_.chunk_rows = 20;
  storage_.max_batch_rows = 20;
  storage_.reserve_bytes = 0;
  GivenDefaultRoot();
  for (Application* database : {app_.get(), twin_.get()}) {
    database->Run(fmt::format(
        "DELETE FROM sessions WHERE id = 'c'; DELETE FROM messages WHERE rowid > {}; {} VACUUM",
        4 * kMessagesKept, kReindex));
  }
  operation_ = Define(GetParam());
  operation_.prepare();
  CloseAll();
  prepared_ = ReadImage(folder_);
}

void Trial::CloseAll() {
  Stop();
  app_.reset();
  twin_.reset();
}

void Trial::Load(const Image& image) {
  CloseAll();
  WriteImage(image, folder_);
  app_ = std::make_unique<Application>(spec_.root);
  app_->Run("PRAGMA synchronous = EXTRA");
  twin_ = std::make_unique<Application>(twin().file);
}

audit::Findings Trial::Judge(bool acknowledged) {
  audit::Findings findings = operation_.starts_safe ? audit::CheckSafe(site()) : audit::Findings();
  const auto require = [&](bool holds, const std::string& finding) {
    if (!holds) {
      findings.push_back(finding);
    }
  };
  const auto require_ok = [&](const std::string& what, const absl::Status& status) {
    require(status.ok(), fmt::format("{} failed: {}", what, MessageOf(status)));
  };
  require(!acknowledged || operation_.is_done(), "what was acknowledged is not done");
  // A lease that could not be given up has to run out.
  AdvanceClock(moves_.lease + absl::Seconds(1));
  require_ok("running it again", operation_.run());
  require(operation_.is_done(), "running it again did not do it");
  require_ok("the sweep", Drain().status());
  if (findings.empty()) {
    findings = audit::CheckSettled(site());
  }
  Job job;
  require_ok("restoring everything", RestoreAll(project(), job, ConflictPolicy::kRefuse));
  return findings.empty() ? audit::CheckRestored(site(), twin()) : findings;
}

void Trial::ForCases(size_t cases, size_t quick_cases, const std::function<void(size_t)>& check) {
  ASSERT_GT(cases, 0);
  const char* const effort = std::getenv("COLDSHARD_TEST_EFFORT");
  const size_t wanted = quick_cases * (effort == nullptr ? 1 : std::stoul(effort));
  const size_t count = std::clamp<size_t>(operation_.is_slow ? wanted / 8 : wanted, 1, cases);
  for (size_t i = 0; i < count && !HasFailure(); ++i) {
    const size_t first = i * cases / count;
    check(first + random_() % ((i + 1) * cases / count - first));
  }
  fmt::print("ran {} of {} cases\n", count, cases);
}

// Each of the two sessions becomes a group that is worth a thread of its own, and the purge's
// batches heavy enough for the log's keeper, whose limit they pass several times.
void Trial::GrowSessions() {
  storage_.chunk_rows = 2000;
  storage_.max_batch_rows = 200;
  storage_.max_wal_bytes = kUsualLogBytes;
  for (Application* database : {app_.get(), twin_.get()}) {
    database->Run(fmt::format(R"(
        WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 4200)
        INSERT INTO messages SELECT column1 || (100 + i * 997 % 4201), column1, i % 5, 'bulk', NULL
        FROM n CROSS JOIN (VALUES ('a'), ('b'));
        INSERT INTO parts SELECT id, 'part' FROM messages WHERE body = 'bulk' ORDER BY rowid; {})",
                              kReindex));
  }
}

void Trial::Interrupt(const std::string& point, const std::function<absl::Status()>& move) {
  CrashAt(point);
  EXPECT_FALSE(move().ok());
  EXPECT_TRUE(reached());
}

bool Trial::IsArchived(const std::string& key) {
  return !ShardOf(key).empty() && RowsInRoot(key) == 0;
}

int64_t Trial::CopiesOn(const std::string& shard) {
  return OpenShard(shard).Int("SELECT count(*) FROM copies");
}

}  // namespace coldshard
