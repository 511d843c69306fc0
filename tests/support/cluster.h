// The real coordinator, root and two shards on real files, in one process and without gRPC, so that
// a test can act between any two steps.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"
#include "storage/root/root_file.h"
#include "storage/search/shard_index.h"
#include "storage/sessions/archive_reader.h"
#include "tests/audit/audit.h"
#include "tests/support/application.h"
#include "tests/support/hooked_store.h"
#include "tests/support/matchers.h"

namespace coldshard {

inline SessionKey Key(std::string_view text) { return {Value::Text(text)}; }

// By default the root has sessions "a", "b" and "c", all finished, and "live", which is not. Each
// has messages, each message has a part, and an FTS5 table indexes the messages by hand.
class Cluster : public testing::Test {
 protected:
  static constexpr int kMessages = 700;  // More than a purge's first batch.

  Cluster();
  ~Cluster() override;

  void GivenDefaultRoot();

  // Closes every connection of the product's.
  void Stop();
  // Starts a coordinator and stores afresh on the same files, as after a crash.
  void Restart();

  // Runs `action` the first time that `point` is reached; its status is the hook's.
  void At(const std::string& point, const std::function<absl::Status()>& action);
  void DoAt(const std::string& point, const std::function<void()>& action);
  // From `point` until Restart, no store answers and nothing waits for a retry.
  void CrashAt(const std::string& point);
  bool reached() const { return reached_; }

  absl::Status Archive(const std::string& key);
  absl::Status Restore(const std::string& key);
  absl::Status Rehome(const std::string& key);  // To the other shard.
  absl::StatusOr<Tally> Drain();
  absl::StatusOr<Migration> Abandon(MigrationId id);

  Job NewJob();  // Cancelled by a crash.
  Migration Latest();
  std::string ShardOf(const std::string& key);  // Empty in the root.
  int64_t RowsInRoot(const std::string& key);
  Application OpenShard(const std::string& shard);
  void AdvanceClock(absl::Duration by) { clock_offset_ms_ += absl::ToInt64Milliseconds(by); }

  // The session's rows of `table`, through the read path, in pages of `page_size`.
  absl::StatusOr<std::vector<std::string>> Read(const std::string& key, const std::string& table,
                                                int64_t page_size = 300, bool newest_first = false);

  // For the audit. The test repeats on the twin each write that the root acknowledged.
  audit::Site site() const;
  audit::Twin twin() const;

  // Expects that every session is in the root, and as in the twin.
  void ExpectTwinsRows();
  // Lets everything settle and restores every session, with the audit after each.
  void ExpectNothingLost();

  Project& project() { return *project_; }

  std::filesystem::path folder_;
  ProjectSpec spec_;
  StorageOptions storage_;
  SweepOptions sweep_;
  MoveOptions moves_;
  UpkeepOptions upkeep_;
  Hook hook_;
  std::function<void()> before_archive_read_ = [] {};
  std::unique_ptr<Application> app_;
  std::unique_ptr<Application> twin_;
  std::shared_ptr<RootFile> root_file_;
  std::unique_ptr<ArchiveReader> archive_;
  std::map<std::string, std::shared_ptr<ShardIndex>> indexes_;
  std::map<std::string, std::shared_ptr<ShardFile>> shard_files_;

 private:
  std::atomic<int64_t> clock_offset_ms_ = 0;
  std::atomic<bool> reached_ = false;
  std::atomic<bool> crashed_ = false;
  std::unique_ptr<JournalDb> journal_;
  std::unique_ptr<Context> context_;
  std::unique_ptr<Project> project_;
};

}  // namespace coldshard
