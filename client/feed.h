// The C++ client of coldshard's change feed. Installed as <coldshard/feed.h>. Calls are retried as
// Client's are, and feed.proto describes each.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client.h"
#include "coldshard/v1/feed.pb.h"

namespace coldshard {

struct FeedOptions {
  std::string consumer;             // Optional. Reading starts from its last commit.
  std::string cursor;               // Optional. Reading starts from here instead.
  std::vector<std::string> tables;  // Empty: all, and those that join later.
  bool follow = false;              // Having caught up, wait for more.
  int page_size = 10'000;
};

// Streams the feed, holding one page at a time. A broken stream resumes after the last page that
// arrived. One thread at a time; it may outlive its FeedClient.
//
//   FeedIterator feed = client.Changes({.consumer = "indexer"});
//   while (feed.Next()) {
//     for (const v1::FeedChange& change : feed.page().changes()) { Use(change); }
//     if (!feed.Commit().ok()) { ... }
//   }
//   if (!feed.status().ok()) { ... }
class FeedIterator {
 public:
  FeedIterator(FeedIterator&& other) noexcept;
  FeedIterator& operator=(FeedIterator&& other) noexcept;
  ~FeedIterator();

  // Moves to the next page. False once it has caught up, unless it follows; and on a failure.
  bool Next();
  const absl::Status& status() const;

  // Each needs Next() to have returned true, and is valid until it is called again.
  const v1::FeedPage& page() const;
  // The names of an upsert's values. Empty for a table that the page does not list.
  const google::protobuf::RepeatedPtrField<std::string>& ColumnsOf(
      const v1::FeedChange& change) const;

  // Records that the consumer has dealt with this page.
  absl::Status Commit() const;

 private:
  friend class FeedClient;
  struct Stream;

  explicit FeedIterator(std::unique_ptr<Stream> stream);

  std::unique_ptr<Stream> stream_;
};

// Thread-safe, and cheap to copy.
class FeedClient {
 public:
  explicit FeedClient(const std::shared_ptr<grpc::Channel>& channel, ClientOptions options = {});

  FeedIterator Changes(const FeedOptions& feed = {}) const;

  absl::Status Commit(const std::string& consumer, const std::string& cursor) const;
  absl::StatusOr<v1::FeedStatus> ListConsumers() const;
  absl::Status DropConsumer(const std::string& consumer) const;

 private:
  friend class FeedIterator;
  struct Connection;

  std::shared_ptr<const Connection> connection_;
};

}  // namespace coldshard
