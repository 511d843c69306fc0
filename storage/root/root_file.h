// Shared access to a root, on terms that put the application first.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "storage/root/log_keeper.h"
#include "storage/root/pacer.h"
#include "storage/root/root_connection.h"
#include "storage/sql/pool.h"
#include "storage/store.h"

namespace coldshard {

// Thread-safe. A body runs in a transaction, on a connection whose schema is current, once the root
// has been found to match `binding`.
class RootFile {
 public:
  using Body = absl::FunctionRef<absl::Status(RootConnection& root)>;
  // Told how long each transaction held the write lock, once it has let go.
  using LockObserver = std::function<void(absl::Duration held)>;

  // A reading connection, for work too long for one snapshot. Not thread-safe.
  class Reader {
   public:
    explicit Reader(RootFile& file);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    // Begins a snapshot unless one is open. If the schema has changed, that is on a new connection.
    absl::StatusOr<RootConnection*> Snapshot();

    // Ends the snapshot once it has served a page of rows.
    void Count(int64_t rows);

    // Call before anything that may wait.
    void EndSnapshot();

   private:
    RootFile& file_;
    std::unique_ptr<RootConnection> connection_;
    bool in_snapshot_ = false;
    int64_t rows_ = 0;
  };

  RootFile(
      ProjectSpec spec, const StorageOptions& options,
      LockObserver on_lock_held = [](absl::Duration) {});

  const ProjectSpec& spec() const { return spec_; }
  const StorageOptions& options() const { return options_; }

  absl::Status Read(const Binding& binding, Body body);

  // Read, for a `body` that returns an absl::StatusOr.
  template <typename Getter>
  std::invoke_result_t<Getter, RootConnection&> Get(const Binding& binding, const Getter& body) {
    std::invoke_result_t<Getter, RootConnection&> result;
    RETURN_IF_ERROR(
        Read(binding, [&](RootConnection& root) { return (result = body(root)).status(); }));
    return result;
  }

  // As the mover. In a claimed root, first puts back any fence that is missing.
  absl::Status Write(const Binding& binding, Durability durability, Body body);

  // A durable Write that syncs once it has let go of the write lock, so that nobody waits for the
  // disk but the caller. Others can see its changes before they are durable.
  absl::Status WriteThenSync(const Binding& binding, Body body);

  // Write, for one of many batches: it waits for its turn, and is not durable. BUSY while a long
  // reader keeps the write-ahead log from being recycled.
  absl::Status WriteBatch(const Binding& binding, int64_t weight, Body body,
                          Locking locking = Locking::kAtOnce);
  // With kAtFirstWrite, a batch may do its reading while the application has its turn. Its body
  // then calls this before it writes, and is run again if the application has taken that turn.
  void AwaitTurn();
  int64_t BatchWeight();

  // Later batches are sized by the lock times and `max_batch_rows` of `options`.
  void SetPace(const StorageOptions& options);

  // As the application, durably.
  absl::Status WriteAsApplication(const Binding& binding, Body body);

  // Runs `body` as the mover, outside any transaction.
  absl::Status Exclusively(Body body);

  // Rises whenever anyone but the mover may have written. Brought up to date by each Write.
  int64_t outside_writes();

  // Gives the write-ahead log's space back to the disk, if no reader is in the way.
  absl::Status ShrinkLog();

 private:
  using Role = RootConnection::Role;

  absl::Status Transact(std::unique_ptr<RootConnection>& connection, Role role,
                        const Binding& binding, Durability durability, Locking locking,
                        std::optional<absl::Time>& locked_at, Body body);
  absl::Status WriteInTurn(const Binding& binding, Durability durability, int64_t weight,
                           Locking locking, Body body) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mover_mutex_);
  void SleepUntilTurn(int64_t weight);
  absl::Status CutLogInTurns() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mover_mutex_);
  bool ApplicationIsQuiet();
  void NoteLockHeld(int64_t weight, absl::Duration held);
  absl::Status NoteOutsideWrites(RootConnection& mover) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mover_mutex_);

  const ProjectSpec spec_;
  const StorageOptions options_;
  const LockObserver on_lock_held_;

  Pool<RootConnection> readers_;

  absl::Mutex mover_mutex_;
  std::unique_ptr<RootConnection> mover_ ABSL_GUARDED_BY(mover_mutex_);
  std::weak_ptr<const RootSchema> versioned_schema_ ABSL_GUARDED_BY(mover_mutex_);
  int64_t data_version_ ABSL_GUARDED_BY(mover_mutex_) = 0;
  LogKeeper log_keeper_ ABSL_GUARDED_BY(mover_mutex_);
  // Of the mover's transaction.
  bool turn_is_awaited_ ABSL_GUARDED_BY(mover_mutex_) = false;
  std::optional<absl::Time> locked_at_ ABSL_GUARDED_BY(mover_mutex_);

  absl::Mutex syncer_mutex_;
  std::unique_ptr<Database> syncer_ ABSL_GUARDED_BY(syncer_mutex_);

  absl::Mutex application_mutex_;
  std::unique_ptr<RootConnection> application_ ABSL_GUARDED_BY(application_mutex_);

  // Taken last, and only briefly.
  absl::Mutex mutex_;
  Pacer pacer_ ABSL_GUARDED_BY(mutex_);
  int64_t outside_writes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace coldshard
