#include "storage/root/root_file.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "storage/root/reserve.h"
#include "storage/root/root_objects.h"

namespace coldshard {
namespace {

// A new schema, a repair of our objects and the schema that follows take three tries.
constexpr int kSchemaTries = 8;

constexpr int64_t kLogCutBytes = 16 * kMiB;
// With SQLite's usual log, many callers at once would spend a quarter of their time in checkpoints.
constexpr int64_t kCallersLogBytes = 4 * kUsualLogBytes;

absl::Status SchemaKeepsChanging() {
  return Error(Reason::kBusy, "the root's schema keeps changing",
               "try again once the application's migration has ended");
}

absl::StatusOr<int64_t> DataVersion(RootConnection& root) {
  return root.db().Sql("PRAGMA main.data_version").Int();
}

}  // namespace

RootFile::Reader::Reader(RootFile& file) : file_(file), connection_(file.readers_.Take()) {}

RootFile::Reader::~Reader() {
  EndSnapshot();
  file_.readers_.Return(std::move(connection_));
}

absl::StatusOr<RootConnection*> RootFile::Reader::Snapshot() {
  for (int tries = 0; !in_snapshot_; ++tries) {
    if (tries == kSchemaTries) {
      return SchemaKeepsChanging();
    }
    if (connection_ == nullptr) {
      ASSIGN_OR_RETURN(connection_,
                       RootConnection::Open(file_.spec_, file_.options_, Role::kReader));
    }
    RETURN_IF_ERROR(connection_->db().Sql("BEGIN").Run());
    in_snapshot_ = true;
    const absl::StatusOr<bool> current = connection_->IsCurrent();
    if (!current.value_or(false)) {
      EndSnapshot();
      connection_.reset();
      RETURN_IF_ERROR(current.status());
    }
  }
  return connection_.get();
}

void RootFile::Reader::Count(int64_t rows) {
  rows_ += rows;
  if (rows_ >= file_.options_.page_rows) {
    EndSnapshot();
  }
}

void RootFile::Reader::EndSnapshot() {
  if (!std::exchange(in_snapshot_, false)) {
    return;
  }
  // COMMIT, to keep what was written to TEMP tables. If they are lost, so is the connection.
  if (!connection_->db().Sql("COMMIT").Run().ok()) {
    connection_.reset();
  }
  rows_ = 0;
}

RootFile::RootFile(ProjectSpec spec, const StorageOptions& options, LockObserver on_lock_held)
    : spec_(std::move(spec)),
      options_(options),
      on_lock_held_(std::move(on_lock_held)),
      log_keeper_(spec_.root, options_, [this](absl::Duration held) { NoteLockHeld(0, held); }),
      pacer_(options) {}

absl::Status RootFile::Read(const Binding& binding, Body body) {
  Reader reader(*this);
  ASSIGN_OR_RETURN(RootConnection* const root, reader.Snapshot());
  RETURN_IF_ERROR(root->ledger().Check(binding).status());
  return body(*root);
}

absl::Status RootFile::Transact(std::unique_ptr<RootConnection>& connection, Role role,
                                const Binding& binding, Durability durability, Locking locking,
                                std::optional<absl::Time>& locked_at, Body body) {
  for (int tries = 0; tries < kSchemaTries; ++tries) {
    // Checked before BEGIN too: a replaced file must not be written to, nor its log.
    if (connection == nullptr || connection->db().HasMoved()) {
      connection.reset();
      ASSIGN_OR_RETURN(connection, RootConnection::Open(spec_, options_, role));
    }
    RootConnection& root = *connection;
    bool ready = false;
    const auto transaction = [&] {
      locked_at = absl::Now();
      ASSIGN_OR_RETURN(const bool current, root.IsCurrent());
      if (!current) {
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(root.ledger().Check(binding).status());
      ready = binding.store_id.empty() || root.objects_intact();
      return ready ? body(root) : InstallObjects(root.db(), root.schema());
    };
    const absl::Status status = root.db().Write(durability, transaction, locking);
    if (ready || !status.ok()) {
      return status;
    }
    connection.reset();
  }
  return SchemaKeepsChanging();
}

absl::Status RootFile::NoteOutsideWrites(RootConnection& mover) {
  ASSIGN_OR_RETURN(const int64_t version, DataVersion(mover));
  // Each connection counts its own versions, and has a schema object of its own.
  const bool same_connection = versioned_schema_.lock() == mover.shared_schema();
  if (!same_connection || version != data_version_) {
    const absl::MutexLock lock(&mutex_);
    ++outside_writes_;
    if (same_connection) {
      pacer_.NoteApplicationWrite(absl::Now());
    }
  }
  versioned_schema_ = mover.shared_schema();
  data_version_ = version;
  return absl::OkStatus();
}

// The mover's mutex is held through the wait, so that none of our writes fills the application's
// turn.
void RootFile::SleepUntilTurn(int64_t weight) {
  absl::ReleasableMutexLock lock(&mutex_);
  const absl::Time turn = weight > 0 ? pacer_.next_batch_at() : pacer_.next_step_at();
  lock.Release();
  absl::SleepFor(std::min(turn - absl::Now(), absl::Seconds(1)));
}

void RootFile::AwaitTurn() {
  mover_mutex_.AssertHeld();
  if (!std::exchange(turn_is_awaited_, true)) {
    SleepUntilTurn(/*weight=*/1);
    locked_at_ = absl::Now();
  }
}

bool RootFile::ApplicationIsQuiet() {
  const absl::MutexLock lock(&mutex_);
  return pacer_.ApplicationIsQuiet(absl::Now());
}

void RootFile::NoteLockHeld(int64_t weight, absl::Duration held) {
  on_lock_held_(held);
  const absl::MutexLock lock(&mutex_);
  pacer_.NoteBatch(weight, held, absl::Now());
}

absl::Status RootFile::WriteInTurn(const Binding& binding, Durability durability, int64_t weight,
                                   Locking locking, Body body) {
  turn_is_awaited_ = locking == Locking::kAtOnce;
  if (turn_is_awaited_) {
    SleepUntilTurn(weight);
  }
  locked_at_.reset();
  absl::Status status = Transact(mover_, Role::kMover, binding, durability, locking, locked_at_,
                                 [&](RootConnection& root) {
                                   mover_mutex_.AssertHeld();
                                   RETURN_IF_ERROR(NoteOutsideWrites(root));
                                   return body(root);
                                 });
  if (locking == Locking::kAtFirstWrite && Is(status, Reason::kBusy)) {
    return WriteInTurn(binding, durability, weight, Locking::kAtOnce, body);
  }
  if (locked_at_) {
    NoteLockHeld(status.ok() ? weight : 0, absl::Now() - *locked_at_);
  }
  return status;
}

absl::Status RootFile::Write(const Binding& binding, Durability durability, Body body) {
  const absl::MutexLock lock(&mover_mutex_);
  return WriteInTurn(binding, durability, /*weight=*/0, Locking::kAtOnce, body);
}

absl::Status RootFile::WriteThenSync(const Binding& binding, Body body) {
  {
    const absl::MutexLock lock(&mover_mutex_);
    RETURN_IF_ERROR(
        WriteInTurn(binding, Durability::kRedoable, /*weight=*/0, Locking::kAtOnce, body));
    if (!mover_->db().in_wal_mode()) {
      return absl::OkStatus();  // With a rollback journal, every commit syncs.
    }
  }
  const absl::MutexLock lock(&syncer_mutex_);
  if (syncer_ == nullptr || syncer_->HasMoved()) {
    syncer_.reset();
    ASSIGN_OR_RETURN(syncer_,
                     Database::Open(spec_.root, Database::Mode::kExisting, options_.busy_timeout));
  }
  return WriteAheadLog(*syncer_).Sync();
}

absl::Status RootFile::WriteBatch(const Binding& binding, int64_t weight, Body body,
                                  Locking locking) {
  const absl::MutexLock mover_lock(&mover_mutex_);
  RETURN_IF_ERROR(log_keeper_.AwaitRoom());
  // Reading ahead is wasted if the application writes, and blocks it unless the root has a log.
  if (!ApplicationIsQuiet() || mover_ == nullptr || !mover_->db().in_wal_mode()) {
    locking = Locking::kAtOnce;
  }
  RETURN_IF_ERROR(WriteInTurn(binding, Durability::kRedoable, weight, locking, body));
  log_keeper_.NoteBatch(weight, mover_->wal_bytes());
  return absl::OkStatus();
}

void RootFile::SetPace(const StorageOptions& options) {
  const absl::MutexLock lock(&mutex_);
  pacer_.set_options(options);
}

int64_t RootFile::BatchWeight() {
  const int64_t fits = BatchWeightThatFits(spec_.root);
  const absl::MutexLock lock(&mutex_);
  return std::min(fits, pacer_.BatchWeight(absl::Now()));
}

absl::Status RootFile::WriteAsApplication(const Binding& binding, Body body) {
  const absl::MutexLock lock(&application_mutex_);
  std::optional<absl::Time> locked_at;
  const absl::Status status = Transact(application_, Role::kApplication, binding,
                                       Durability::kPowerLoss, Locking::kAtOnce, locked_at, body);
  if (locked_at) {
    on_lock_held_(absl::Now() - *locked_at);
  }
  RETURN_IF_ERROR(status);
  if (application_->wal_bytes() >= std::min(kCallersLogBytes, options_.max_wal_bytes)) {
    // The write is durable whatever becomes of this.
    WriteAheadLog(application_->db()).Checkpoint(WriteAheadLog::Mode::kPassive).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status RootFile::Exclusively(Body body) {
  const absl::MutexLock lock(&mover_mutex_);
  mover_.reset();
  ASSIGN_OR_RETURN(mover_, RootConnection::Open(spec_, options_, Role::kMover));
  return body(*mover_);
}

int64_t RootFile::outside_writes() {
  const absl::MutexLock lock(&mutex_);
  return outside_writes_;
}

absl::Status RootFile::ShrinkLog() {
  const absl::MutexLock lock(&mover_mutex_);
  if (mover_ == nullptr || mover_->wal_bytes() == 0) {
    return absl::OkStatus();
  }
  if (mover_->db().HasMoved()) {
    return log_keeper_.Shrink();
  }
  RETURN_IF_ERROR(NoteOutsideWrites(*mover_));
  if (const absl::Status cut = ApplicationIsQuiet() ? absl::OkStatus() : CutLogInTurns();
      !cut.ok()) {
    return Is(cut, Reason::kBusy) ? absl::OkStatus() : cut;
  }
  RETURN_IF_ERROR(log_keeper_.Shrink());
  // To the mover's connection an emptied log looks like a write. It is not the application's, but
  // may hide one that came meanwhile.
  ASSIGN_OR_RETURN(const int64_t version, DataVersion(*mover_));
  if (std::exchange(data_version_, version) != version) {
    // The connection has dropped its page cache, which an idle process should not keep.
    malloc_trim(0);
    const absl::MutexLock counting(&mutex_);
    ++outside_writes_;
  }
  return absl::OkStatus();
}

// A file system takes as long to free a large log as many batches do, all under the write lock.
absl::Status RootFile::CutLogInTurns() {
  RootConnection& mover = *mover_;
  WriteAheadLog log(mover.db());
  ASSIGN_OR_RETURN(int64_t left, log.FileBytes());
  ASSIGN_OR_RETURN(const bool restarts, left > kLogCutBytes ? log_keeper_.Restart() : false);
  if (!restarts) {
    return absl::OkStatus();
  }
  log.DropFromCache();
  const auto in_turn = [&](absl::FunctionRef<absl::Status()> body) {
    SleepUntilTurn(/*weight=*/1);
    const absl::Time start = absl::Now();
    absl::Status status = mover.db().Write(Durability::kRedoable, body);
    NoteLockHeld(/*weight=*/0, absl::Now() - start);
    return status;
  };
  RETURN_IF_ERROR(in_turn([&] { return mover.TouchHeader(); }));
  while (left > kLogCutBytes) {
    RETURN_IF_ERROR(in_turn([&] {
      ASSIGN_OR_RETURN(left, log.CutUnusedEnd(kLogCutBytes));
      return absl::OkStatus();
    }));
  }
  SleepUntilTurn(/*weight=*/1);
  return absl::OkStatus();
}

}  // namespace coldshard
