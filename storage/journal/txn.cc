#include "storage/journal/txn.h"

namespace coldshard {

absl::Status JournalQuery::Run() && { return txn_.Send(sql_, arguments_, nullptr); }

absl::StatusOr<JournalAnswer> JournalQuery::Answer() && {
  JournalAnswer answer;
  RETURN_IF_ERROR(txn_.Send(sql_, arguments_, &answer));
  RETURN_IF_ERROR(txn_.Await());
  return answer;
}

absl::StatusOr<int64_t> JournalQuery::Changes() && {
  ASSIGN_OR_RETURN(const JournalAnswer answer, std::move(*this).Answer());
  return answer.changes;
}

absl::StatusOr<int64_t> JournalQuery::Int() && {
  ASSIGN_OR_RETURN(const JournalAnswer answer, std::move(*this).Answer());
  return answer.rows.empty() ? 0 : JournalRow(answer.rows[0]).Int(0);
}

absl::StatusOr<bool> JournalQuery::Exists() && {
  sql_ = "SELECT EXISTS (" + sql_ + ")";
  ASSIGN_OR_RETURN(const int64_t found, std::move(*this).Int());
  return found != 0;
}

}  // namespace coldshard
