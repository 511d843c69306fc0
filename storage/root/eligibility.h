// Whether one session may leave the root. The survey, Prepare and Finalize all ask here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/codec/tuple.h"
#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// Call its methods inside a transaction under `schema`.
class Eligibility {
 public:
  explicit Eligibility(const RootSchema& schema);

  // NOT_FINISHED unless it finished by `finished_by_ms`, if that is set. SESSION_NOT_FOUND.
  absl::Status CheckFinished(Database& db, const SessionKey& key,
                             std::optional<int64_t> finished_by_ms) const;

  // HOLDS_HIGHEST_ID if SQLite would hand out its ids again. Takes a few seeks.
  absl::Status CheckIds(Database& db, const SessionKey& key) const;

  // SESSION_REFERENCED if a foreign key ties it to rows outside it. May read the whole session.
  absl::Status CheckReferences(Database& db, const SessionKey& key) const;

  // The anchor's whole row; empty if there is none.
  absl::StatusOr<Tuple> ReadAnchor(Database& db, const SessionKey& key) const;

 private:
  struct Test {
    std::string sql;  // Finds a row if the session is blocked.
    absl::Status refusal;
  };

  static absl::Status Pass(Database& db, const SessionKey& key, const std::vector<Test>& tests);

  std::string select_finished_;
  std::string select_anchor_;
  std::vector<Test> id_tests_;
  std::vector<Test> reference_tests_;
};

// A session's `finished_at_ms`. NOT_FINISHED if that is NULL or no number.
absl::StatusOr<int64_t> FinishTime(const Value& finished_at_ms);

absl::Status NoSuchSession(const SessionKey& key);

}  // namespace coldshard
