#include "tests/support/cluster.h"

#include <fmt/core.h>

#include "absl/time/clock.h"
#include "base/text.h"
#include "server/coordinator/moves.h"
#include "server/coordinator/sweeper.h"
#include "storage/journal/copy.h"
#include "storage/root/root_store.h"
#include "storage/sessions/session_reader.h"
#include "storage/shard/shard_store.h"
#include "tests/support/journals.h"

namespace coldshard {
namespace {

constexpr const char* kDefaultRoot = R"(
PRAGMA journal_mode = WAL;
CREATE TABLE sessions(id TEXT PRIMARY KEY, title TEXT, ended_at INTEGER);
CREATE TABLE messages(id TEXT PRIMARY KEY, session TEXT REFERENCES sessions ON DELETE CASCADE,
                      at INTEGER, body TEXT, data BLOB);
CREATE INDEX messages_by_session ON messages(session, at);
CREATE TABLE parts(message TEXT REFERENCES messages ON DELETE CASCADE, text TEXT);
CREATE INDEX parts_by_message ON parts(message);
CREATE VIRTUAL TABLE search USING fts5(body, content = 'messages');
INSERT INTO sessions VALUES ('a', 'A', 1), ('b', 'B', 2), ('c', 'C', 3), ('live', 'L', NULL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
INSERT INTO messages SELECT s.id || i, s.id, nullif(i * 7 % 5, 0), 'word' || i, x'0000'
FROM n CROSS JOIN sessions s ORDER BY i, s.id;
INSERT INTO parts SELECT id, 'part of ' || id FROM messages ORDER BY rowid;
INSERT INTO search(search) VALUES ('rebuild');
)";

absl::Status Unhooked(const std::string& /*point*/, const StoreName& /*store*/) {
  return absl::OkStatus();
}

}  // namespace

Cluster::Cluster()
    : folder_(std::filesystem::temp_directory_path() / ("coldshard-test-" + RandomId())),
      hook_(Unhooked) {
  std::filesystem::create_directory(folder_);
  WipeTestJournal();
  spec_ = {.name = "test",
           .root = folder_ / "root.db",
           .sessions = {.table = "sessions", .finished_at_ms = "ended_at", .key = {"id"}},
           .tables = {{.name = "messages", .session_key = {"session"}},
                      {.name = "parts", .parent = "messages", .parent_key = {{"message", "id"}}}}};
  storage_.chunk_rows = 250;
  storage_.page_rows = 100;
  storage_.max_batch_rows = 400;
  moves_.retry_backoff = absl::Milliseconds(1);
  app_ = std::make_unique<Application>(spec_.root);
  twin_ = std::make_unique<Application>(twin().file);
}

Cluster::~Cluster() {
  project_.reset();
  context_.reset();
  std::filesystem::remove_all(folder_);
}

void Cluster::GivenDefaultRoot() {
  for (Application* database : {app_.get(), twin_.get()}) {
    database->Run(fmt::format(kDefaultRoot, kMessages));
  }
  Restart();
}

void Cluster::Stop() {
  project_.reset();
  context_.reset();
  journal_.reset();
  archive_.reset();
  indexes_.clear();
  shard_files_.clear();
  root_file_.reset();
}

void Cluster::Restart() {
  project_.reset();
  context_.reset();
  hook_ = Unhooked;
  crashed_ = false;
  journal_ = OpenTestJournal(folder_ / "journal.db", [this] {
    return absl::Now() + absl::Milliseconds(clock_offset_ms_.load());
  });
  context_ = std::make_unique<Context>(*journal_, "test", moves_);
  EXPECT_OK(context_->migrations.ReleaseEveryLease());
  root_file_ = std::make_shared<RootFile>(spec_, storage_);
  const std::shared_ptr<Root> root = MakeRootStore(root_file_);
  Project::Shards shards;
  std::vector<std::shared_ptr<Store>> unhooked;
  for (const std::string name : {"one", "two"}) {
    const auto file = shard_files_[name] = std::make_shared<ShardFile>(folder_ / (name + ".db"));
    indexes_[name] = std::make_shared<ShardIndex>(file, spec_);
    unhooked.push_back(MakeShardStore({spec_.name, name}, file, indexes_[name]));
    shards[name] = std::make_shared<HookedStore>(unhooked.back(), nullptr, hook_);
  }
  archive_ = std::make_unique<ArchiveReader>(
      [this, unhooked] {
        before_archive_read_();
        return unhooked;
      },
      root_file_.get());
  project_ = std::make_unique<Project>(
      *context_, sweep_, std::make_shared<HookedStore>(root, root.get(), hook_), shards, upkeep_);
  EXPECT_OK(project_->LoadShards());
}

void Cluster::At(const std::string& point, const std::function<absl::Status()>& action) {
  reached_ = false;
  hook_ = [this, point, action](const std::string& now, const StoreName&) {
    if (crashed_) {
      return absl::CancelledError("crashed");
    }
    return now == point && !reached_.exchange(true) ? action() : absl::OkStatus();
  };
}

void Cluster::DoAt(const std::string& point, const std::function<void()>& action) {
  At(point, [action] {
    action();
    return absl::OkStatus();
  });
}

void Cluster::CrashAt(const std::string& point) {
  At(point, [this] {
    crashed_ = true;
    return absl::CancelledError("crashed");
  });
}

Job Cluster::NewJob() {
  return Job({.cancelled = [this] { return crashed_.load(); }});
}

absl::Status Cluster::Archive(const std::string& key) {
  Job job = NewJob();
  return coldshard::Archive(*project_, job, Key(key), /*force=*/false);
}

absl::Status Cluster::Restore(const std::string& key) {
  Job job = NewJob();
  return coldshard::Restore(*project_, job, Key(key), ConflictPolicy::kRefuse);
}

absl::Status Cluster::Rehome(const std::string& key) {
  Job job = NewJob();
  return coldshard::Rehome(*project_, job, Key(key), ShardOf(key) == "one" ? "two" : "one");
}

absl::StatusOr<Tally> Cluster::Drain() {
  Job job = NewJob();
  RETURN_IF_ERROR(Sweeper(*project_).Drain(job));
  return job.tally();
}

absl::StatusOr<Migration> Cluster::Abandon(MigrationId id) {
  Job job = NewJob();
  return coldshard::Abandon(*project_, job, id, "a test");
}

Migration Cluster::Latest() {
  return context_->migrations.Get(context_->migrations.Newest(spec_.name).value()).value();
}

std::string Cluster::ShardOf(const std::string& key) {
  return project_->Locate(Key(key)).value().value_or(Location{}).shard;
}

int64_t Cluster::RowsInRoot(const std::string& key) {
  return app_->Int(
      fmt::format("SELECT (SELECT count(*) FROM messages WHERE session = '{0}') + "
                  "(SELECT count(*) FROM parts WHERE message GLOB '{0}[0-9]*')",
                  key));
}

Application Cluster::OpenShard(const std::string& shard) {
  return Application(folder_ / (shard + ".db"));
}

absl::StatusOr<std::vector<std::string>> Cluster::Read(const std::string& key,
                                                       const std::string& table, int64_t page_size,
                                                       bool newest_first) {
  std::vector<std::string> rows;
  ReadRequest request{Key(key), table, newest_first, page_size};
  do {
    ASSIGN_OR_RETURN(const Binding binding, project_->binding());
    ASSIGN_OR_RETURN(const ReadResult page, ReadSession(*root_file_, *archive_, binding, request));
    rows.insert(rows.end(), page.rows.begin(), page.rows.end());
    request.page_token = page.next_page_token;
  } while (!request.page_token.empty());
  return rows;
}

audit::Site Cluster::site() const {
  if (journal_->shared()) {  // The audit reads files.
    for (const char* file : {"journal.db", "journal.db-wal", "journal.db-shm"}) {
      std::filesystem::remove(folder_ / file);
    }
    EXPECT_OK(SnapshotJournal(*journal_, folder_ / "journal.db"));
  }
  return {spec_.name, spec_.root, folder_ / "journal.db", {folder_ / "one.db", folder_ / "two.db"}};
}

audit::Twin Cluster::twin() const {
  return {folder_ / "twin.db",
          {{"sessions", "id"},
           {"messages", "session"},
           {"parts", "(SELECT session FROM messages WHERE id = message)"}}};
}

void Cluster::ExpectTwinsRows() {
  EXPECT_THAT(audit::CheckRestored(site(), twin()), testing::IsEmpty());
}

void Cluster::ExpectNothingLost() {
  Restart();
  AdvanceClock(moves_.cooldown + absl::Seconds(1));
  ASSERT_OK(Drain());
  EXPECT_THAT(audit::CheckSettled(site()), testing::IsEmpty());
  Job job;
  ASSERT_OK(RestoreAll(*project_, job, ConflictPolicy::kRefuse));
  EXPECT_EQ(job.tally().failed_sessions, 0);
  ExpectTwinsRows();
}

}  // namespace coldshard
