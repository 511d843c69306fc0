#include "tests/rescue/rescue_cluster.h"

#include <utility>

#include "base/text.h"
#include "storage/journal/copy.h"
#include "storage/root/root_rescue.h"
#include "storage/root/root_upkeep.h"
#include "storage/shard/shard_rescue.h"
#include "storage/shard/shard_upkeep.h"
#include "tests/support/journals.h"

namespace coldshard {
namespace {

class HookedRescue final : public Rescue {
 public:
  HookedRescue(std::unique_ptr<Rescue> store, StoreName name, const Hook& hook)
      : store_(std::move(store)), name_(std::move(name)), hook_(hook) {}

  absl::StatusOr<Credentials> Identify() override { return store_->Identify(); }
  absl::StatusOr<Credentials> Adopt(const Binding& binding) override {
    return Around<Credentials>("Adopt", [&] { return store_->Adopt(binding); });
  }
  absl::StatusOr<std::vector<Holding>> List(const Binding& binding, Generation after,
                                            Generation last, int64_t limit) override {
    return Around<std::vector<Holding>>("List",
                                        [&] { return store_->List(binding, after, last, limit); });
  }
  absl::Status Verify(const Binding& binding, CopyId copy) override {
    return store_->Verify(binding, copy);
  }
  absl::StatusOr<int64_t> Settle(const Binding& binding, const Settlement& settlement) override {
    return Around<int64_t>("Settle", [&] { return store_->Settle(binding, settlement); });
  }
  absl::Status Snapshot(const Binding& binding, const ByteSink& sink) override {
    return store_->Snapshot(binding, sink);
  }

 private:
  template <typename Result>
  absl::StatusOr<Result> Around(const std::string& call,
                                absl::FunctionRef<absl::StatusOr<Result>()> work) {
    RETURN_IF_ERROR(hook_("before " + call, name_));
    ASSIGN_OR_RETURN(Result result, work());
    RETURN_IF_ERROR(hook_("after " + call, name_));
    return result;
  }

  const std::unique_ptr<Rescue> store_;
  const StoreName name_;
  const Hook& hook_;
};

void CopyWithSqlite(const std::filesystem::path& from, const std::filesystem::path& to) {
  Application source(from);
  Application target(to);
  sqlite3_backup* backup = sqlite3_backup_init(target.handle(), "main", source.handle(), "main");
  ASSERT_EQ(sqlite3_backup_step(backup, -1), SQLITE_DONE);
  sqlite3_backup_finish(backup);
}

}  // namespace

void RescueCluster::SetUp() {
  upkeep_.gc.batch_sessions = 2;  // So that a census has several pages.
  GivenDefaultRoot();
  messages_ = Read("a", "messages").value();
}

Grounds RescueCluster::grounds() {
  const std::filesystem::path scratch = folder_ / "scratch";
  return {.project = estate().project,
          .root = std::make_shared<HookedRescue>(MakeRootRescue(root_file_, scratch),
                                                 StoreName{spec_.name}, hook_),
          .listed_shards = {{"one", ""}, {"two", ""}},
          .shard = [this, scratch](const std::string& shard,
                                   const std::string&) -> absl::StatusOr<std::shared_ptr<Rescue>> {
            return std::make_shared<HookedRescue>(
                MakeShardRescue(shard_files_.at(shard), indexes_.at(shard), scratch),
                StoreName{spec_.name, shard}, hook_);
          }};
}

Estate RescueCluster::estate() {
  return {std::shared_ptr<Project>(std::shared_ptr<void>(), &project()), MakeRootUpkeep(root_file_),
          [this](const std::string& shard) -> absl::StatusOr<std::shared_ptr<ShardUpkeep>> {
            return MakeShardUpkeep(shard_files_.at(shard), indexes_.at(shard));
          }};
}

absl::StatusOr<RecoverReport> RescueCluster::RecoverNow(const RecoverRequest& request) {
  Job job({.on_session = [this](const SessionKey& key, int64_t, const absl::Status&) {
    reported_.push_back(key.ToString());
  }});
  return Recover(grounds(), job, request);
}

absl::StatusOr<CollectReport> RescueCluster::Gc() {
  Job job = NewJob();
  return Collect(estate(), job, {});
}

absl::StatusOr<Erasure> RescueCluster::EraseNow(const std::string& key) {
  Job job = NewJob();
  return Erase(estate(), job, Key(key));
}

std::filesystem::path RescueCluster::Save(const std::string& name) {
  std::filesystem::path saved = folder_ / RandomId();
  if (name == "journal") {
    EXPECT_OK(SnapshotJournal(project().journal(), saved));
  } else {
    CopyWithSqlite(FileOf(name), saved);
  }
  return saved;
}

void RescueCluster::PutBack(const std::filesystem::path& saved, const std::string& name) {
  if (name == "journal") {
    const auto from = JournalDb::Open(saved, absl::Now).value();
    EXPECT_OK(project().journal().Write([&](JournalTxn& target) {
      return from->Get([&](JournalTxn& source) { return CopyJournal(source, target); }).status();
    }));
  } else {
    CopyWithSqlite(saved, FileOf(name));
  }
  Restart();
}

void RescueCluster::Lose(const std::string& name) {
  if (name == "journal") {
    WipeTestJournal();
  }
  for (const char* suffix : {"", "-wal", "-shm"}) {
    std::filesystem::remove(FileOf(name).native() + suffix);
  }
  Restart();
}

void RescueCluster::ExpectRecovery() {
  const absl::StatusOr<RecoverReport> report = RecoverNow();
  ASSERT_OK(report);
  EXPECT_EQ(report->lost_sessions, 0);
  EXPECT_EQ(report->unclaimed_copies, 0);
  EXPECT_THAT(audit::CheckSafe(site()), testing::IsEmpty());
  if (app_->Int("SELECT count(*) FROM sessions WHERE id = 'a'") > 0) {
    EXPECT_TRUE(Read("a", "messages").value() == messages_);
  }
}

void RescueCluster::ExpectAllComesBack() {
  ASSERT_OK(Drain());
  PassGrace();
  const absl::StatusOr<CollectReport> collected = Gc();
  ASSERT_OK(collected);
  EXPECT_EQ(collected->copies.kept_copies, 0);
  ExpectNothingLost();
}

}  // namespace coldshard
