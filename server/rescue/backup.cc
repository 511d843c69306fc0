#include "server/rescue/backup.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/text.h"
#include "storage/codec/sha256.h"
#include "storage/journal/copy.h"
#include "storage/journal/locations.h"
#include "storage/journal/recovery.h"
#include "storage/journal/shards.h"
#include "storage/snapshot.h"

namespace coldshard {
namespace {

// Keeps a hold on each project for as long as it lives.
class Holds {
 public:
  Holds(JournalDb& journal, const std::vector<Grounds>& projects)
      : journal_(journal), projects_(projects) {}
  Holds(const Holds&) = delete;
  Holds& operator=(const Holds&) = delete;

  ~Holds() {
    ended_.Notify();
    if (keeper_.joinable()) {
      keeper_.join();
    }
    // If this fails, they run out.
    ForEach([&](JournalTxn& db, const std::string& project) {
      return LiftHold(db, project, id_);
    }).IgnoreError();
  }

  absl::Status Place() {
    RETURN_IF_ERROR(ForEach([&](JournalTxn& db, const std::string& project) {
      return PlaceHold(db, project, id_, journal_.NowMs());
    }));
    keeper_ = std::thread([this] {
      while (!ended_.WaitForNotificationWithTimeout(kHoldTime / 8)) {
        Renew().IgnoreError();  // The backup's last renewal finds out whether that mattered.
      }
    });
    return absl::OkStatus();
  }

  // OK means that they have lasted without a break.
  absl::Status Renew() {
    return ForEach([&](JournalTxn& db, const std::string& project) {
      return RenewHold(db, project, id_, journal_.NowMs());
    });
  }

 private:
  absl::Status ForEach(absl::FunctionRef<absl::Status(JournalTxn&, const std::string&)> change) {
    return journal_.Write([&](JournalTxn& db) {
      for (const Grounds& grounds : projects_) {
        RETURN_IF_ERROR(change(db, grounds.project->name()));
      }
      return absl::OkStatus();
    });
  }

  JournalDb& journal_;
  const std::vector<Grounds>& projects_;
  const std::string id_ = RandomId();
  absl::Notification ended_;
  std::thread keeper_;
};

absl::Status AddFile(const BackupSink& sink, const std::string& path,
                     absl::FunctionRef<absl::Status(const ByteSink&)> send) {
  Sha256 digest;
  const absl::Status sent = send([&](std::string_view bytes) {
    digest.Update(bytes);
    return sink.append(path, bytes);
  });
  return sent.ok() ? sink.end(path, digest.Finish()) : Annotate(sent, "cannot back up " + path);
}

// A project that has left the config, or that cannot be served, would be left out unnoticed.
absl::Status RequireEveryProject(JournalTxn& db, const std::vector<Grounds>& projects) {
  ASSIGN_OR_RETURN(const std::vector<std::string> archived, ListArchivedProjects(db));
  for (const std::string& name : archived) {
    if (std::ranges::none_of(projects,
                             [&](const Grounds& each) { return each.project->name() == name; })) {
      return Error(Reason::kProjectNotFound,
                   fmt::format("project {} has archived sessions, and is not served", name),
                   "put it back in the config; it may leave after `coldshard restore --all`");
    }
  }
  return absl::OkStatus();
}

absl::Status SendJournal(JournalDb& journal, const std::vector<Grounds>& projects,
                         const std::filesystem::path& scratch, const ByteSink& sink) {
  const ScratchDatabase file(scratch);
  RETURN_IF_ERROR(SnapshotJournal(journal, file.path()).status());
  {
    ASSIGN_OR_RETURN(const auto copy, JournalDb::Open(file.path(), absl::Now));
    RETURN_IF_ERROR(copy->Write([&](JournalTxn& db) {
      RETURN_IF_ERROR(RequireEveryProject(db, projects));
      for (const Grounds& grounds : projects) {
        RETURN_IF_ERROR(
            BeginRecovery(db, grounds.project->name(), "backup", journal.NowMs()).status());
      }
      return absl::OkStatus();
    }));
    // Empties the log, so that the file is complete by itself.
    RETURN_IF_ERROR(copy->Wipe());
  }
  return SendFile(file.path(), sink);
}

absl::Status AddStore(Project& project, const std::string& shard, Rescue& store,
                      const std::string& path, const BackupSink& sink) {
  return AddFile(sink, path, [&](const ByteSink& bytes) {
    RETURN_IF_ERROR(project.Describe(shard).status());
    ASSIGN_OR_RETURN(const Binding binding, project.binding(shard));
    return store.Snapshot(binding, bytes);
  });
}

absl::Status AddProject(const Grounds& grounds, const BackupSink& sink) {
  Project& project = *grounds.project;
  RETURN_IF_ERROR(
      AddStore(project, "", *grounds.root, fmt::format("roots/{}.db", project.name()), sink));
  // Only now, since a shard may have been opened for the last session that left the root.
  std::map<std::string, ShardTotals> claimed;
  ShardRecords records;
  RETURN_IF_ERROR(project.journal().Read([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(claimed, ReadTotals(db, project.name()));
    ASSIGN_OR_RETURN(records, ReadShards(db, project.name()));
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(project.LoadShards());
  for (const auto& [shard, totals] : claimed) {
    const auto listed = grounds.listed_shards.find(shard);
    const std::string node =
        listed != grounds.listed_shards.end() ? listed->second : records[shard].node.value_or("");
    RETURN_IF_ERROR(project.store(shard).status());
    ASSIGN_OR_RETURN(const std::shared_ptr<Rescue> store, grounds.shard(shard, node));
    const std::string data_dir = node.empty() ? "data" : "nodes/" + node;
    RETURN_IF_ERROR(AddStore(project, shard, *store,
                             fmt::format("{}/shards/{}/{}.db", data_dir, project.name(), shard),
                             sink));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status BackUp(JournalDb& journal, const std::vector<Grounds>& projects,
                    const std::filesystem::path& scratch, const BackupSink& sink) {
  Holds holds(journal, projects);
  RETURN_IF_ERROR(holds.Place());
  // First, so that it names no shard that the backup lacks.
  RETURN_IF_ERROR(AddFile(sink, "data/journal.db", [&](const ByteSink& bytes) {
    return SendJournal(journal, projects, scratch, bytes);
  }));
  for (const Grounds& grounds : projects) {
    RETURN_IF_ERROR(AddProject(grounds, sink));
  }
  return holds.Renew();
}

}  // namespace coldshard
