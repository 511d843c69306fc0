// The journal's database. Its tables are reached through the classes beside this one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "storage/sql/database.h"
#include "storage/sql/pool.h"

namespace coldshard {

using Clock = std::function<absl::Time()>;

// Thread-safe.
class JournalDb {
 public:
  using Body = absl::FunctionRef<absl::Status(Database& db)>;

  // Creates it if need be. NEWER_FORMAT, untouched, if a later release wrote it.
  static absl::StatusOr<std::unique_ptr<JournalDb>> Open(const std::filesystem::path& path,
                                                         Clock clock);

  // Tells this journal from every other.
  const std::string& id() const { return id_; }

  // The time by which leases and grace periods run.
  int64_t NowMs() const { return absl::ToUnixMillis(clock_()); }

  // Each runs `body` in a transaction.
  absl::Status Read(Body body);
  absl::Status Write(Body body, Durability durability = Durability::kPowerLoss);

  // Rewrites the file and empties its log, so that no byte of a deleted row is left in them.
  absl::Status Wipe();

  // Read, for a `body` that returns an absl::StatusOr.
  template <typename Getter>
  std::invoke_result_t<Getter, Database&> Get(const Getter& body) {
    std::invoke_result_t<Getter, Database&> result;
    RETURN_IF_ERROR(Read([&](Database& db) { return (result = body(db)).status(); }));
    return result;
  }

 private:
  JournalDb(std::unique_ptr<Database> writer, std::string id, Clock clock);

  const std::filesystem::path path_;
  const std::string id_;
  const Clock clock_;
  absl::Mutex mutex_;
  std::unique_ptr<Database> writer_ ABSL_GUARDED_BY(mutex_);
  Pool<Database> readers_;
};

}  // namespace coldshard
