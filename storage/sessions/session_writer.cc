#include "storage/sessions/session_writer.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "storage/codec/sha256.h"
#include "storage/root/root_objects.h"
#include "storage/root/survey.h"

namespace coldshard {
namespace {

constexpr size_t kMostMutations = 10'000;
constexpr size_t kMostRequestIdBytes = 128;
constexpr absl::Duration kRequestMemory = absl::Hours(24);

// A shared commit takes on writes until it has this many mutations, which bounds its lock time.
constexpr size_t kMutationsPerCommit = 1000;

absl::Status Validate(const SessionWrite& write) {
  if (write.request_id.empty()) {
    return Error(Reason::kBadRequest, "a write has no request_id",
                 "give each write a unique one, such as a UUID");
  }
  if (write.request_id.size() > kMostRequestIdBytes || write.mutations.size() > kMostMutations) {
    return Error(Reason::kLimitExceeded,
                 fmt::format("a write takes at most {} mutations and a request_id of {} bytes",
                             kMostMutations, kMostRequestIdBytes));
  }
  if (write.mutations.empty() && !write.delete_session) {
    return Error(Reason::kBadRequest, "a write has no mutations");
  }
  if (std::ranges::any_of(write.key.values(), &Value::is_null)) {
    return Error(Reason::kBadRequest, "a session's key cannot hold NULL");
  }
  return absl::OkStatus();
}

std::string Digest(const SessionWrite& write) {
  constexpr size_t kDigestBytes = 16;
  std::string bytes;
  PutString(write.key.bytes(), bytes);
  for (const Mutation& mutation : write.mutations) {
    PutVarint(Raw(mutation.operation), bytes);
    PutString(mutation.table, bytes);
    for (const ColumnValues* columns : {&mutation.values, &mutation.where}) {
      PutVarint(columns->size(), bytes);
      for (const auto& [name, value] : *columns) {
        PutString(name, bytes);
        PutString(value.bytes(), bytes);
      }
    }
  }
  return Sha256().Update(bytes).Finish().substr(0, kDigestBytes);
}

// A deferred violation would fail the commit, and with it every write that shares it.
absl::Status CheckDeferredKeys(Database& db) {
  int violated = 0;
  int unused = 0;
  sqlite3_db_status(db.handle(), SQLITE_DBSTATUS_DEFERRED_FKS, &violated, &unused, 0);
  return violated == 0 ? absl::OkStatus()
                       : Error(Reason::kConstraintFailed, "FOREIGN KEY constraint failed");
}

absl::StatusOr<WriteResult> Change(RootConnection& root, const SessionWrite& write) {
  absl::StatusOr<SessionKey> key = ResolveKey(root, write.key);
  if (Is(key.status(), Reason::kSessionNotFound) && !write.delete_session) {
    key = write.key;
  }
  RETURN_IF_ERROR(key.status());
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(*key));
  const bool archived = marker && marker->has_left();
  if (write.delete_session && !archived) {
    ASSIGN_OR_RETURN(const int64_t deleted, DeleteSession(root, *key));
    return WriteResult{.changed_rows = deleted};
  }
  int64_t changed_rows = 0;
  for (size_t i = 0; i < write.mutations.size(); ++i) {
    // A write that can never apply must not cost a restore.
    const absl::StatusOr<int64_t> changed =
        ApplyMutation(root, *key, write.mutations[i], /*only_check=*/archived);
    if (!changed.ok()) {
      return Annotate(changed.status(), fmt::format("mutation {}", i + 1));
    }
    changed_rows += *changed;
  }
  return WriteResult{.changed_rows = changed_rows,
                     .archived_as = archived ? marker->key : SessionKey()};
}

// Faster than they are added, so the table holds about a day's worth.
absl::Status ForgetOldRequests(Database& db, int64_t added) {
  return db
      .Sql(R"(DELETE FROM coldshard_requests WHERE at_ms < ?
                AND rowid < ? + (SELECT min(rowid) FROM coldshard_requests))",
           absl::ToUnixMillis(absl::Now() - kRequestMemory), 2 * added)
      .Run();
}

absl::StatusOr<WriteResult> ApplyOnce(RootConnection& root, const SessionWrite& write,
                                      const std::string& digest) {
  Database& db = root.db();
  RETURN_IF_ERROR(InstallRequestTable(db, root.schema()));
  ASSIGN_OR_RETURN(const std::optional<Tuple> earlier,
                   db.Sql("SELECT digest, changed_rows FROM coldshard_requests WHERE id = ?",
                          Value::Blob(write.request_id))
                       .First(WholeRow));
  if (earlier) {
    const std::vector<Value> values = earlier->values();
    if (values[0].bytes != digest) {
      return Error(Reason::kBadRequest, "this request_id was used for another write",
                   "give each write its own, and reuse one only to retry");
    }
    return WriteResult{.changed_rows = values[1].integer, .replayed = true};
  }
  ASSIGN_OR_RETURN(const WriteResult result, Change(root, write));
  if (!result.archived_as.empty()) {
    return result;
  }
  RETURN_IF_ERROR(CheckDeferredKeys(db));
  RETURN_IF_ERROR(db.Sql("INSERT INTO coldshard_requests VALUES (?, ?, ?, ?)",
                         Value::Blob(write.request_id), Value::Blob(digest), result.changed_rows,
                         absl::ToUnixMillis(absl::Now()))
                      .Run());
  return result;
}

}  // namespace

absl::StatusOr<WriteResult> SessionWriter::Write(const Binding& binding,
                                                 const SessionWrite& write) {
  return std::move(WriteEach(binding, {&write, 1})[0]);
}

std::vector<absl::StatusOr<WriteResult>> SessionWriter::WriteEach(
    const Binding& binding, std::span<const SessionWrite> writes) {
  std::vector<Waiter> waiters(writes.size());
  std::vector<Waiter*> valid;
  for (size_t i = 0; i < writes.size(); ++i) {
    if (const absl::Status status = Validate(writes[i]); status.ok()) {
      waiters[i] = {.write = &writes[i], .digest = Digest(writes[i])};
      valid.push_back(&waiters[i]);
    } else {
      waiters[i].result = status;
    }
  }
  if (!valid.empty()) {
    AwaitCommits(binding, valid);
  }
  std::vector<absl::StatusOr<WriteResult>> results;
  results.reserve(waiters.size());
  for (Waiter& waiter : waiters) {
    results.push_back(std::move(waiter.result));
  }
  return results;
}

void SessionWriter::AwaitCommits(const Binding& binding, const std::vector<Waiter*>& mine) {
  size_t next = 0;  // The first that is not done.
  const auto done_or_leading = [&] {
    mutex_.AssertReaderHeld();
    return mine[next]->done || (!committing_ && waiting_.front() == mine[next]);
  };
  const absl::MutexLock lock(&mutex_);
  waiting_.insert(waiting_.end(), mine.begin(), mine.end());
  for (; next < mine.size(); ++next) {
    mutex_.Await(absl::Condition(&done_or_leading));
    if (mine[next]->done) {
      continue;
    }
    // Whoever is first commits for everyone who queued up during the commit before.
    std::vector<Waiter*> group;
    for (size_t mutations = 0; !waiting_.empty() && mutations < kMutationsPerCommit;
         waiting_.pop_front()) {
      group.push_back(waiting_.front());
      mutations += 1 + group.back()->write->mutations.size();
    }
    committing_ = true;
    mutex_.Unlock();
    Commit(binding, group);
    mutex_.Lock();
    for (Waiter* waiter : group) {
      waiter->done = true;
    }
    committing_ = false;
  }
}

void SessionWriter::Commit(const Binding& binding, std::vector<Waiter*> group) {
  while (!group.empty()) {
    // The application's RAISE(ROLLBACK) undoes the whole transaction; the others then go again.
    Waiter* saboteur = nullptr;
    bool all_refused = false;
    const absl::Status committed = file_.WriteAsApplication(binding, [&](RootConnection& root) {
      Database& db = root.db();
      for (Waiter* waiter : group) {
        const absl::Status applied = db.Savepoint([&] {
          waiter->result = waiter->write->cancelled()
                               ? absl::CancelledError("the call was cancelled")
                               : ApplyOnce(root, *waiter->write, waiter->digest);
          return waiter->result.status();
        });
        if (!db.in_transaction()) {
          saboteur = waiter;
          return applied;
        }
        if (waiter->write->delete_session) {
          RETURN_IF_ERROR(db.Script("PRAGMA defer_foreign_keys = OFF"));
        }
      }
      // With nothing to keep, even the file's change counter is left alone.
      all_refused =
          std::ranges::none_of(group, [](const Waiter* each) { return each->result.ok(); });
      return all_refused ? group[0]->result.status() : ForgetOldRequests(db, std::ssize(group));
    });
    for (Waiter* waiter : group) {
      if (!committed.ok() && !all_refused && (saboteur == nullptr || saboteur == waiter)) {
        waiter->result = committed;
      }
    }
    std::erase_if(group,
                  [&](const Waiter* each) { return saboteur == nullptr || each == saboteur; });
  }
}

}  // namespace coldshard
