#include "storage/journal/postgres/connection.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "storage/journal/postgres/dialect.h"
#include "storage/journal/postgres/wire.h"

namespace coldshard::postgres {
namespace {

// Bounds what both sides buffer for a pipeline.
constexpr size_t kMostPending = 2048;

// Beyond the wait for a lock. No statement of the journal's takes this long.
constexpr absl::Duration kLongestStatement = absl::Minutes(2);

// Plans are made once, perhaps while a table is empty, so those that suit only small tables are
// ruled out. A commit is synced even where the server's default is not to.
constexpr const char* kSessionSettings = R"(
SELECT set_config('search_path', 'coldshard', false),
  set_config('lock_timeout', ?1, false),
  set_config('idle_in_transaction_session_timeout', ?1, false),
  set_config('plan_cache_mode', 'force_generic_plan', false),
  set_config('enable_seqscan', 'off', false),
  set_config('enable_bitmapscan', 'off', false),
  set_config('enable_sort', 'off', false),
  set_config('jit', 'off', false),
  set_config('synchronous_commit',
             coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false))";

std::string FirstLine(const char* message) {
  const std::string_view text = message == nullptr ? "" : message;
  return Printable(text.substr(0, text.find('\n')));
}

absl::Status Unreachable(const std::string& name, std::string_view why) {
  return Error(Reason::kBusy, fmt::format("cannot reach the journal in {}: {}", name, why),
               "check the server and journal.url; nothing is lost, and work resumes by itself");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const JournalOptions& options,
                                                             const std::string& name) {
  const std::string seconds =
      std::to_string(std::max<int64_t>(2, absl::ToInt64Seconds(options.timeout)));
  const std::string milliseconds = seconds + "000";
  // The URL overrides those before it.
  const auto keys = std::to_array<const char*>(
      {"application_name", "connect_timeout", "keepalives_idle", "keepalives_interval",
       "tcp_user_timeout", "target_session_attrs", "dbname", "client_encoding", nullptr});
  const auto values = std::to_array<const char*>({"coldshard", seconds.c_str(), seconds.c_str(),
                                                  "1", milliseconds.c_str(), "read-write",
                                                  options.url.c_str(), "UTF8", nullptr});
  PGconn* const handle = PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  std::unique_ptr<Connection> connection(
      new Connection(handle, name, options.timeout + kLongestStatement));
  if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0 ||
      PQenterPipelineMode(handle) == 0) {
    return Unreachable(name, FirstLine(PQerrorMessage(handle)));
  }
  PQsetNoticeReceiver(
      handle, [](void* /*context*/, const PGresult* /*notice*/) {}, nullptr);
  RETURN_IF_ERROR(connection->Configure(options));
  return connection;
}

Connection::Connection(PGconn* handle, std::string name, absl::Duration longest_silence)
    : handle_(handle, PQfinish), name_(std::move(name)), longest_silence_(longest_silence) {}

absl::Status Connection::Configure(const JournalOptions& options) {
  const std::string encoding = FirstLine(PQparameterStatus(handle_.get(), "server_encoding"));
  if (encoding != "UTF8" && encoding != "SQL_ASCII") {
    return Error(Reason::kBadConfig, fmt::format("{} has the encoding {}", name_, encoding),
                 "give the journal a database made with ENCODING 'UTF8'");
  }
  RETURN_IF_ERROR(
      Sql(kSessionSettings, std::to_string(absl::ToInt64Milliseconds(options.timeout))).Run());
  return Await();
}

absl::Status Connection::Send(const std::string& sql, const Tuple& arguments,
                              JournalAnswer* answer) {
  RETURN_IF_ERROR(pending_.size() < kMostPending ? failure_ : Await());
  const Arguments sent(arguments);
  std::string key = sql + '\0';
  key.append(reinterpret_cast<const char*>(sent.types().data()), sent.size() * sizeof(Oid));
  std::string& statement = statements_[key];
  bool queued = true;
  if (statement.empty()) {
    statement = std::to_string(++statements_named_);
    queued = PQsendPrepare(handle_.get(), statement.c_str(), Translate(sql).c_str(), sent.size(),
                           sent.types().data()) != 0;
    pending_.push_back({.prepares = std::move(key)});
  }
  pending_.push_back({.answer = answer});
  if (!queued || PQsendQueryPrepared(handle_.get(), statement.c_str(), sent.size(), sent.values(),
                                     sent.lengths(), sent.formats(), /*resultFormat=*/0) == 0) {
    Break(FirstLine(PQerrorMessage(handle_.get())));
  }
  return failure_;
}

absl::Status Connection::Await() {
  if (pending_.empty() || broken_) {
    return failure_;
  }
  if (PQpipelineSync(handle_.get()) == 0) {
    Break(FirstLine(PQerrorMessage(handle_.get())));
  }
  for (const Pending& pending : std::exchange(pending_, {})) {
    const Result result = NextResult();
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      failure_.Update(Refusal(result.get()));
      if (pending.prepares) {
        statements_.erase(*pending.prepares);
      }
    } else if (pending.answer != nullptr) {
      *pending.answer = ReadAnswer(result.get());
    }
    NextResult();  // A null ends each statement's results.
  }
  if (PQresultStatus(NextResult().get()) != PGRES_PIPELINE_SYNC) {
    Break(FirstLine(PQerrorMessage(handle_.get())));
  }
  return failure_;
}

Connection::Result Connection::NextResult() {
  PGconn* const handle = handle_.get();
  while (!broken_ && PQisBusy(handle) != 0) {
    const int unsent = PQflush(handle);
    if (unsent == 0 && PQisBusy(handle) == 0) {
      break;  // libpq reads while it writes.
    }
    pollfd socket{.fd = PQsocket(handle), .events = POLLIN};
    socket.events |= unsent > 0 ? POLLOUT : 0;
    const int wait_ms = static_cast<int>(absl::ToInt64Milliseconds(longest_silence_));
    if (unsent >= 0 && socket.fd >= 0 && poll(&socket, 1, wait_ms) == 0) {
      Break("it has not answered for " + absl::FormatDuration(longest_silence_));
    } else if (unsent < 0 || PQconsumeInput(handle) == 0) {
      Break(FirstLine(PQerrorMessage(handle)));
    }
  }
  return {broken_ ? nullptr : PQgetResult(handle), PQclear};
}

void Connection::Break(std::string_view why) {
  // The server's last words, if it had any, say more than that it hung up.
  if (!broken_ && !Is(failure_, Reason::kBusy)) {
    failure_ = Unreachable(name_, why);
  }
  broken_ = true;
}

absl::Status Connection::Refusal(const PGresult* result) const {
  const std::string state = FirstLine(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  // Never the detail, which quotes keys.
  const std::string why = FirstLine(PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
  const std::string message = fmt::format("the journal in {}: {}", name_, why);
  if (state == "53100") {  // disk_full
    return Error(Reason::kDiskFull, message,
                 "free some space there; nothing is lost, and the work resumes where it stopped");
  }
  if (state == "42501") {  // insufficient_privilege
    return Error(Reason::kBadConfig, message,
                 "make journal.url's user the owner of the database, or of its schema `coldshard`");
  }
  if (state == "42P01") {  // undefined_table
    return Error(Reason::kStoreMismatch, message,
                 "restart coldshard, with the journal put back or else to `coldshard recover`");
  }
  if (state.starts_with("XX")) {  // Corruption, and the server's own bugs.
    return Error(Reason::kIoError, message);
  }
  // Bad data, a broken constraint, bad SQL.
  const bool ours = state.starts_with("22") || state.starts_with("23") || state.starts_with("42");
  return ours ? Error(Reason::kInternal, message)
              : Error(Reason::kBusy, message, "try again; nothing is lost");
}

void Connection::Rollback() {
  for (Pending& pending : pending_) {
    pending.answer = nullptr;
  }
  Await().IgnoreError();
  if (!broken_) {
    failure_ = absl::OkStatus();
    broken_ = !Sql("ROLLBACK").Run().ok() || !Await().ok();
  }
}

bool Connection::IsStillOpen() {
  // An idle server speaks only to say that it is going.
  pollfd socket{.fd = PQsocket(handle_.get()), .events = POLLIN};
  return !broken_ && poll(&socket, 1, 0) == 0;
}

}  // namespace coldshard::postgres
