#include "storage/root/root_file.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/time/clock.h"
#include "storage/root/reserve.h"
#include "storage/root/root_objects.h"

namespace coldshard {
namespace {

// A new schema, a repair of our objects and the schema that follows take three tries.
constexpr int kSchemaTries = 8;

// SQLite's default for automatic checkpoints. Past it, the application's own commits would do ours.
constexpr int64_t kBusyLogBytes = 4 * kMiB;

absl::Status SchemaKeepsChanging() {
  return Error(Reason::kBusy, "the root's schema keeps changing",
               "try again once the application's migration has ended");
}

}  // namespace

RootFile::Reader::Reader(RootFile& file) : file_(file), connection_(file.readers_.Take()) {}

RootFile::Reader::~Reader() {
  EndSnapshot();
  file_.readers_.Return(std::move(connection_));
}

absl::StatusOr<RootConnection*> RootFile::Reader::Snapshot() {
  for (int tries = 0; ticket_ == 0; ++tries) {
    if (tries == kSchemaTries) {
      return SchemaKeepsChanging();
    }
    if (connection_ == nullptr) {
      ASSIGN_OR_RETURN(connection_,
                       RootConnection::Open(file_.spec_, file_.options_, Role::kReader));
    }
    RETURN_IF_ERROR(connection_->db().Sql("BEGIN").Run());
    {
      const absl::MutexLock lock(&file_.mutex_);
      ticket_ = ++file_.last_ticket_;
      file_.open_snapshots_.insert(ticket_);
    }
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
  if (ticket_ == 0) {
    return;
  }
  // COMMIT, to keep what was written to TEMP tables. If they are lost, so is the connection.
  if (!connection_->db().Sql("COMMIT").Run().ok()) {
    connection_.reset();
  }
  rows_ = 0;
  const absl::MutexLock lock(&file_.mutex_);
  file_.open_snapshots_.erase(std::exchange(ticket_, 0));
}

RootFile::RootFile(ProjectSpec spec, const StorageOptions& options, LockObserver on_lock_held)
    : spec_(std::move(spec)),
      options_(options),
      on_lock_held_(std::move(on_lock_held)),
      pacer_(options) {}

absl::Status RootFile::Read(const Binding& binding, Body body) {
  Reader reader(*this);
  ASSIGN_OR_RETURN(RootConnection* const root, reader.Snapshot());
  RETURN_IF_ERROR(root->ledger().Check(binding).status());
  return body(*root);
}

absl::Status RootFile::Transact(std::unique_ptr<RootConnection>& connection, Role role,
                                const Binding& binding, Durability durability, Body body) {
  for (int tries = 0; tries < kSchemaTries; ++tries) {
    // Checked before BEGIN too: a replaced file must not be written to, nor its log.
    if (connection == nullptr || connection->db().HasMoved()) {
      connection.reset();
      ASSIGN_OR_RETURN(connection, RootConnection::Open(spec_, options_, role));
    }
    RootConnection& root = *connection;
    bool ready = false;
    std::optional<absl::Time> locked_at;
    const absl::Status status = root.db().Write(durability, [&] {
      locked_at = absl::Now();
      ASSIGN_OR_RETURN(const bool current, root.IsCurrent());
      if (!current) {
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(root.ledger().Check(binding).status());
      ready = binding.store_id.empty() || root.objects_intact();
      return ready ? body(root) : InstallObjects(root.db(), root.schema());
    });
    if (locked_at) {
      on_lock_held_(absl::Now() - *locked_at);
    }
    if (ready || !status.ok()) {
      return status;
    }
    connection.reset();
  }
  return SchemaKeepsChanging();
}

absl::Status RootFile::NoteOutsideWrites(RootConnection& mover) {
  ASSIGN_OR_RETURN(const int64_t version, mover.db().Sql("PRAGMA main.data_version").Int());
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

absl::Status RootFile::WriteInTurn(const Binding& binding, Durability durability, int64_t weight,
                                   Body body) {
  absl::Time turn;
  {
    const absl::MutexLock lock(&mutex_);
    turn = pacer_.next_batch_at();
  }
  // The mover's mutex is held through the wait, so that none of our writes fills the application's
  // turn.
  absl::SleepFor(std::min(turn - absl::Now(), absl::Seconds(1)));
  absl::Time locked_at;
  RETURN_IF_ERROR(Transact(mover_, Role::kMover, binding, durability, [&](RootConnection& root) {
    mover_mutex_.AssertHeld();
    locked_at = absl::Now();
    RETURN_IF_ERROR(NoteOutsideWrites(root));
    return body(root);
  }));
  const absl::Time now = absl::Now();
  const absl::MutexLock lock(&mutex_);
  pacer_.NoteBatch(weight, now - locked_at, now);
  return absl::OkStatus();
}

absl::Status RootFile::Write(const Binding& binding, Durability durability, Body body) {
  const absl::MutexLock lock(&mover_mutex_);
  return WriteInTurn(binding, durability, /*weight=*/0, body);
}

absl::Status RootFile::WriteBatch(const Binding& binding, int64_t weight, Body body) {
  const absl::MutexLock mover_lock(&mover_mutex_);
  RETURN_IF_ERROR(AwaitRoomInLog());
  RETURN_IF_ERROR(WriteInTurn(binding, Durability::kRedoable, weight, body));
  bool quiet = false;
  {
    const absl::MutexLock lock(&mutex_);
    quiet = pacer_.ApplicationIsQuiet(absl::Now());
  }
  // A page that many batches dirty is copied once for each checkpoint, so rare ones are cheaper.
  const int64_t log_bytes = mover_->wal_bytes();
  if (log_bytes == 0) {
    return absl::OkStatus();
  }
  std::error_code unknown;
  const auto disk_share =
      static_cast<int64_t>(std::filesystem::space(spec_.root, unknown).available / 4);
  if (log_bytes <
      std::min({options_.max_wal_bytes / 2, disk_share, quiet ? INT64_MAX : kBusyLogBytes})) {
    mover_->db().StartWritingLogOut();
  } else {
    ASSIGN_OR_RETURN(const bool recycled, RecycleLog(*mover_));
    log_is_full_ = !recycled && log_bytes >= options_.max_wal_bytes;
  }
  return absl::OkStatus();
}

absl::Status RootFile::AwaitRoomInLog() {
  const absl::Time deadline = absl::Now() + options_.busy_timeout;
  while (log_is_full_ && mover_ != nullptr) {
    ASSIGN_OR_RETURN(const bool recycled, RecycleLog(*mover_));
    log_is_full_ = !recycled;
    if (log_is_full_ && absl::Now() >= deadline) {
      return Error(Reason::kBusy,
                   fmt::format("a long reader keeps the write-ahead log of {} above "
                               "storage.max_wal_bytes",
                               Printable(spec_.root.native())),
                   "try again once it has ended");
    }
    absl::SleepFor(absl::Milliseconds(log_is_full_ ? 20 : 0));
  }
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
  RETURN_IF_ERROR(
      Transact(application_, Role::kApplication, binding, Durability::kPowerLoss, body));
  if (application_->wal_bytes() >= kBusyLogBytes) {
    // The write is durable whatever becomes of this.
    Checkpoint(*application_, SQLITE_CHECKPOINT_PASSIVE).IgnoreError();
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

absl::StatusOr<RootFile::Checkpointed> RootFile::Checkpoint(RootConnection& writer, int mode) {
  // Before SQLite 3.51.3, a checkpoint that starts while another connection resets the log can
  // mark frames as copied that never were. A snapshot rules that out: either it pins the log,
  // which forbids the reset, or it reads the database alone, which forbids the copying.
  Reader guard(*this);
  RETURN_IF_ERROR(guard.Snapshot().status());
  int frames = 0;
  int copied = 0;
  const int code = writer.db().WithoutWaiting([&] {
    return sqlite3_wal_checkpoint_v2(writer.db().handle(), "main", mode, &frames, &copied);
  });
  if (code != SQLITE_OK && (code & 0xff) != SQLITE_BUSY) {
    return writer.db().Failure(code);
  }
  if (code != SQLITE_OK) {
    return Checkpointed::kContended;
  }
  return copied == frames ? Checkpointed::kAll : Checkpointed::kSome;
}

absl::StatusOr<bool> RootFile::RecycleLog(RootConnection& writer) {
  // The first pass does the bulk; later ones copy what the application wrote meanwhile.
  constexpr int kPasses = 3;
  // While the application is checkpointing, another batch would only give it more to do in its next
  // commit, and the log would never be empty.
  const absl::Time patience = absl::Now() + absl::Milliseconds(500);
  Checkpointed result = Checkpointed::kSome;
  for (int passes = 0;
       passes < kPasses && result != Checkpointed::kAll && absl::Now() < patience;) {
    AwaitOpenSnapshots();
    ASSIGN_OR_RETURN(result, Checkpoint(writer, SQLITE_CHECKPOINT_PASSIVE));
    if (result == Checkpointed::kContended) {
      absl::SleepFor(absl::Microseconds(500));
    } else {
      ++passes;
    }
  }
  // Snapshots that began before now may still be reading the log.
  AwaitOpenSnapshots();
  return result == Checkpointed::kAll;
}

void RootFile::AwaitOpenSnapshots() {
  const absl::MutexLock lock(&mutex_);
  const int64_t newest = last_ticket_;
  const auto ended = [&] {
    mutex_.AssertReaderHeld();
    return open_snapshots_.empty() || *open_snapshots_.begin() > newest;
  };
  mutex_.AwaitWithTimeout(absl::Condition(&ended), absl::Milliseconds(50));
}

absl::Status RootFile::ShrinkLog() {
  const absl::MutexLock lock(&mover_mutex_);
  if (mover_ == nullptr || mover_->wal_bytes() == 0) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool recycled, RecycleLog(*mover_));
  return recycled ? Checkpoint(*mover_, SQLITE_CHECKPOINT_TRUNCATE).status() : absl::OkStatus();
}

}  // namespace coldshard
