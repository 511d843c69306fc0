// One connection to PostgreSQL, on which statements are prepared once and pipelined.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "storage/journal/options.h"
#include "storage/journal/txn.h"

namespace coldshard::postgres {

// One thread at a time. After a failure, every call repeats it until Rollback: PostgreSQL would
// answer the COMMIT of a failed transaction as if all were well.
class Connection final : public JournalTxn {
 public:
  // `name` stands for the database in messages. BUSY if it cannot be reached.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const JournalOptions& options,
                                                          const std::string& name);

  absl::Status Await() override;

  // Ends whatever transaction is open, or else leaves the connection broken.
  void Rollback();

  // It is then of no more use, and what was last sent on it may or may not have been run.
  bool broken() const { return broken_; }

  // Between transactions: whether the server has not hung up since the last one.
  bool IsStillOpen();

 private:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  struct Pending {
    JournalAnswer* answer = nullptr;
    std::optional<std::string> prepares;  // A key of statements_.
  };

  Connection(PGconn* handle, std::string name, absl::Duration longest_silence);

  absl::Status Send(const std::string& sql, const Tuple& arguments, JournalAnswer* answer) override;
  absl::Status Configure(const JournalOptions& options);
  Result NextResult();
  void Break(std::string_view why);
  absl::Status Refusal(const PGresult* result) const;

  const std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  const std::string name_;
  const absl::Duration longest_silence_;
  absl::flat_hash_map<std::string, std::string> statements_;  // Names, by SQL and argument types.
  int64_t statements_named_ = 0;
  std::vector<Pending> pending_;
  absl::Status failure_;
  bool broken_ = false;
};

}  // namespace coldshard::postgres
