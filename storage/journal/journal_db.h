// The journal's database. Its tables are reached through the functions and classes beside this one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "storage/journal/options.h"
#include "storage/journal/txn.h"
#include "storage/sql/database.h"

namespace coldshard {

using Clock = std::function<absl::Time()>;

// Thread-safe.
class JournalDb {
 public:
  using Body = absl::FunctionRef<absl::Status(JournalTxn& db)>;

  // A journal in a SQLite file, which is created if need be. NEWER_FORMAT, untouched, if a later
  // release wrote it; BAD_CONFIG if it has been moved to PostgreSQL.
  static absl::StatusOr<std::unique_ptr<JournalDb>> Open(const std::filesystem::path& path,
                                                         Clock clock);

  // A journal in PostgreSQL, whose tables are created if need be. Unless it is given a `clock`, it
  // goes by the database's. BUSY, here and from any call, while the server cannot be reached.
  static absl::StatusOr<std::unique_ptr<JournalDb>> Connect(const JournalOptions& options,
                                                            Clock clock = nullptr);

  JournalDb(const JournalDb&) = delete;
  JournalDb& operator=(const JournalDb&) = delete;
  virtual ~JournalDb() = default;

  // Tells this journal from every other. As it was when the journal was opened.
  const std::string& id() const { return id_; }

  // Whether other coordinators may be using it too.
  virtual bool shared() const = 0;

  // The time by which leases and grace periods run.
  virtual int64_t NowMs() const = 0;

  // Each runs `body`, once, in a transaction, which commits if it returns OK. A Read sees one
  // snapshot. Writes take turns, and each sees all those before it. A Write whose commit
  // gets no answer finds out what became of it; only if it cannot may it fail and have committed.
  virtual absl::Status Read(Body body) = 0;
  absl::Status Write(Body body, Durability durability = Durability::kPowerLoss) {
    return RunWrite(body, durability);
  }

  // Leaves as little of deleted rows as the database allows: in a SQLite file, not a byte.
  virtual absl::Status Wipe() = 0;

  // Read, for a `body` that returns an absl::StatusOr.
  template <typename Getter>
  std::invoke_result_t<Getter, JournalTxn&> Get(const Getter& body) {
    std::invoke_result_t<Getter, JournalTxn&> result;
    RETURN_IF_ERROR(Read([&](JournalTxn& db) { return (result = body(db)).status(); }));
    return result;
  }

 protected:
  explicit JournalDb(std::string id) : id_(std::move(id)) {}

 private:
  virtual absl::Status RunWrite(Body body, Durability durability) = 0;

  const std::string id_;
};

}  // namespace coldshard
