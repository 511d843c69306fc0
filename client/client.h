// The C++ client of coldshard's sessions API. Installed as <coldshard/client.h>.
//
// Calls that fail with UNAVAILABLE or ABORTED are retried with a growing, jittered back-off. That
// is safe for writes too, because every attempt carries the same request id. ReasonName, in
// <coldshard/status.h>, gives a failure's machine-readable reason.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "coldshard/v1/search.pb.h"
#include "coldshard/v1/sessions.pb.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace coldshard {

// A plaintext channel to "unix:PATH" or "HOST:PORT" that admits the largest rows. It connects on
// first use, and never through an HTTP proxy.
std::shared_ptr<grpc::Channel> Connect(const std::string& address);

// The paths of PEM files.
struct TlsFiles {
  std::string certificate;  // This client's, and then any intermediate ones.
  std::string key;
  std::string ca;  // Who may have signed the service's certificate.
};

// The same over mutual TLS. The service's certificate must name HOST. Files that are replaced later
// are used for new connections. BAD_CONFIG names a file that cannot be used.
absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(const std::string& address,
                                                       const TlsFiles& tls);

v1::Value IntegerValue(int64_t number);
v1::Value RealValue(double number);
v1::Value TextValue(std::string_view text);
v1::Value BlobValue(std::string_view bytes);

// A word for each key column. The service also tries each as the number or blob that it spells.
v1::SessionKey KeyOf(const std::vector<std::string>& words);

struct ClientOptions {
  std::string project;  // May be empty where the service has exactly one.
  // The deadline of one call, with all of its retries. A write to an archived session includes its
  // restore.
  absl::Duration timeout = absl::Minutes(1);
  // The same for a whole row stream or export.
  absl::Duration stream_timeout = absl::InfiniteDuration();
  // Attempts in a row that fail before a call gives up. A write may first have one in a batch.
  int max_attempts = 8;
  absl::Duration first_backoff = absl::Milliseconds(50);
  absl::Duration max_backoff = absl::Seconds(2);
  // A stop request ends running and later calls with CANCELLED.
  std::stop_token stop;
  // Why, for the calls that the audit log records, such as an export of everything.
  std::string reason;
};

struct ReadOptions {
  std::string table;  // Empty: the anchor, then each moved table.
  bool newest_first = false;
};

struct SearchOptions {
  std::optional<v1::SessionKey> session;  // Only this one.
  // Reply even if a shard fails. The reply's `shards` then says which did.
  bool allow_partial = false;
  // What a snippet has around each match.
  std::string mark_before = "[";
  std::string mark_after = "]";
};

// Streams a session's rows, holding one page at a time. A broken stream resumes after the last page
// that arrived, so no row is skipped or repeated. One thread at a time; it may outlive its Client.
//
//   RowIterator rows = client.Rows(KeyOf({"s1"}));
//   while (rows.Next()) { Use(rows.table(), rows.row()); }
//   if (!rows.status().ok()) { ... }
class RowIterator {
 public:
  RowIterator(RowIterator&& other) noexcept;
  RowIterator& operator=(RowIterator&& other) noexcept;
  ~RowIterator();

  // False after the last row, and on a failure.
  bool Next();
  const absl::Status& status() const;

  // Each needs Next() to have returned true, and is valid until it is called again.
  const std::string& table() const;
  const google::protobuf::RepeatedPtrField<std::string>& columns() const;
  const v1::Row& row() const;
  // The row's value in `column`, ignoring ASCII case. Null if the table has no such column.
  const v1::Value* Find(std::string_view column) const;

 private:
  friend class Client;
  class Stream;

  explicit RowIterator(std::unique_ptr<Stream> stream);

  std::unique_ptr<Stream> stream_;
};

// Thread-safe, and cheap to copy. sessions.proto describes each call.
class Client {
 public:
  explicit Client(const std::shared_ptr<grpc::Channel>& channel, ClientOptions options = {});

  absl::StatusOr<v1::LocateResponse> Locate(const v1::SessionKey& key) const;

  absl::StatusOr<v1::ListSessionsResponse> ListSessions(int page_size = 0,
                                                        const std::string& page_token = {}) const;

  // One page of `read.table`.
  absl::StatusOr<v1::ReadRowsResponse> ReadRows(const v1::SessionKey& key, const ReadOptions& read,
                                                int page_size = 0,
                                                const std::string& page_token = {}) const;

  RowIterator Rows(const v1::SessionKey& key, const ReadOptions& read = {}) const;

  // One page of the rows that match `query`, from every tier, best first (search.proto).
  absl::StatusOr<v1::SearchResponse> Search(const std::string& query,
                                            const SearchOptions& search = {}, int page_size = 0,
                                            const std::string& page_token = {}) const;

  // An empty `request_id` gets a random one. Pass your own to repeat a write safely after this call
  // has given up, or after your process has restarted: it may have been applied. Small
  // writes that threads make at once, through this Client or its copies, share their calls.
  absl::StatusOr<v1::WriteResponse> Write(const v1::SessionKey& key,
                                          std::vector<v1::Mutation> mutations,
                                          const std::string& request_id = {}) const;
  absl::Status DeleteSession(const v1::SessionKey& key, const std::string& request_id = {}) const;

  // Passes each piece of a SQLite file to `sink`: one session, or with no key all of them. It is
  // retried only until the first piece arrives.
  absl::Status Export(const std::optional<v1::SessionKey>& key,
                      const std::function<absl::Status(const v1::ExportResponse&)>& sink) const;

 private:
  friend class RowIterator;
  struct Connection;

  std::shared_ptr<const Connection> connection_;
};

}  // namespace coldshard
