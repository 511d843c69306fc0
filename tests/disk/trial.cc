#include "tests/disk/trial.h"

#include <fmt/core.h>

#include <cstdlib>

#include "server/coordinator/moves.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/erase.h"
#include "storage/root/root_upkeep.h"
#include "storage/search/rebuild.h"
#include "storage/shard/shard_upkeep.h"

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
  return {"FirstArchive",   "ArchiveWithoutWal",
          "Sweep",          "Purge",
          "Restore",        "RestoreWithoutWal",
          "Rehome",         "AbandonArchive",
          "AbandonRestore", "Gc",
          "Erase",          "Rebuild",
          "Compact"};
}

Trial::Operation Trial::Define(const std::string& name) {
  const auto archive = [this] { return Archive("a"); };
  const auto restore = [this] { return Restore("a"); };
  const auto drain = [this] {
    ASSIGN_OR_RETURN(const Tally tally, Drain());
    return Verdict(tally);
  };
  const auto abandon = [this] { return Abandon(Latest().id).status(); };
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
  const auto restored = [this] {
    return ShardOf("a").empty() && RowsInRoot("a") == 2 * kMessagesKept;
  };
  const auto abandoned = [this] { return Latest().state == MigrationState::kAbandoned; };
  const auto forget_a = [this] {
    twin_->Run(fmt::format("DELETE FROM sessions WHERE id = 'a'; {}", kReindex));
  };
  const std::map<std::string, Operation> operations{
      {"FirstArchive",
       {[this] {
          Stop();
          std::filesystem::remove(site().journal);
        },
        archive, archived}},
      {"ArchiveWithoutWal", {leave_wal, archive, archived}},
      {"Sweep", {[] {}, drain, [this] { return IsArchived("a") && IsArchived("b"); }}},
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
          AdvanceClock(upkeep_.gc.grace + absl::Minutes(1));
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
        [this] {
          Job job;
          return Erase(estate(), job, Key("a")).status();
        },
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
  audit::Findings findings = audit::CheckSafe(site());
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
  const size_t count = std::min(cases, quick_cases * (effort == nullptr ? 1 : std::stoul(effort)));
  for (size_t i = 0; i < count && !HasFailure(); ++i) {
    const size_t first = i * cases / count;
    check(first + random_() % ((i + 1) * cases / count - first));
  }
  fmt::print("ran {} of {} cases\n", count, cases);
}

Estate Trial::estate() {
  return {std::shared_ptr<Project>(std::shared_ptr<void>(), &project()), MakeRootUpkeep(root_file_),
          [this](const std::string& shard) -> absl::StatusOr<std::shared_ptr<ShardUpkeep>> {
            return MakeShardUpkeep(shard_files_.at(shard), indexes_.at(shard));
          }};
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
