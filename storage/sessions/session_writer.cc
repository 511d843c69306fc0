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
absl::Status ForgetOldRequests(Database& db) {
  return db
      .Sql(R"(DELETE FROM coldshard_requests WHERE at_ms < ?
                AND rowid <= 1 + (SELECT min(rowid) FROM coldshard_requests))",
           absl::ToUnixMillis(absl::Now() - kRequestMemory))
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
  RETURN_IF_ERROR(ForgetOldRequests(db));
  return result;
}

}  // namespace

absl::StatusOr<WriteResult> SessionWriter::Write(const Binding& binding,
                                                 const SessionWrite& write) {
  RETURN_IF_ERROR(Validate(write));
  Waiter me{.write = &write, .digest = Digest(write)};
  const auto done_or_leading = [&] {
    mutex_.AssertReaderHeld();
    return me.done || (!committing_ && waiting_.front() == &me);
  };
  std::vector<Waiter*> group;
  {
    const absl::MutexLock lock(&mutex_);
    waiting_.push_back(&me);
    mutex_.Await(absl::Condition(&done_or_leading));
    if (me.done) {
      return std::move(me.result);
    }
    // Whoever is first commits for everyone who queued up during the commit before.
    for (size_t mutations = 0; !waiting_.empty() && mutations < kMutationsPerCommit;
         waiting_.pop_front()) {
      group.push_back(waiting_.front());
      mutations += 1 + group.back()->write->mutations.size();
    }
    committing_ = true;
  }
  Commit(binding, group);
  const absl::MutexLock lock(&mutex_);
  for (Waiter* waiter : group) {
    waiter->done = true;
  }
  committing_ = false;
  return std::move(me.result);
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
      return all_refused ? group[0]->result.status() : absl::OkStatus();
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
