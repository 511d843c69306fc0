// The rows that match a query, in the one order that every store shares.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "storage/codec/tuple.h"
#include "storage/ids.h"

namespace coldshard {

// Best score first, then by session and table. None of it changes when a row moves.
struct Place {
  int64_t score = 0;
  SessionKey session;
  std::string table;  // In lower case.

  bool operator==(const Place&) const = default;
  bool operator<(const Place& other) const;
};

// Matches in one place are in row order. The root's come first, because whatever part of a moving
// session it has is the beginning.
struct Match {
  Place place;
  Generation generation{};  // 0 in the root.
  int64_t row = 0;          // Its number in the copy; in the root, one that rises in row order.
  Tuple row_key;            // In the root.
  size_t shard = 0;         // Which of a search's shards found it.
  bool superseded = false;  // Its copy has been, on that shard.

  bool in_root() const { return generation == Generation{}; }
  bool IsSameRow(const Match& other) const;
  bool operator<(const Match& other) const;
};

// The score that the best `count` matches of several stores all reach. Stores in one process share
// it, and so spare each other finding the sessions of worse matches. Thread-safe.
class ScoreFloor {
 public:
  explicit ScoreFloor(int64_t count) : count_(count) {}

  void Note(int64_t score);
  // It only rises. 0, which is below every score, until `count` have been noted.
  int64_t score() const { return score_; }

 private:
  const int64_t count_;
  std::atomic<int64_t> score_ = 0;
  absl::Mutex mutex_;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> best_ ABSL_GUARDED_BY(mutex_);
};

struct MatchRequest {
  std::string query;          // As PrepareQuery returns it.
  SessionKey session;         // As the root stores it. Empty for all.
  std::optional<Place> from;  // Matches before it are not wanted.
  int64_t limit = 0;
  std::shared_ptr<ScoreFloor> floor;  // If there is one, matches below it may be left out.
};

// Keeps the first `limit` matches that a request wants, out of any number in any order.
class BestMatches {
 public:
  // `request` must outlive it.
  explicit BestMatches(const MatchRequest& request) : request_(request) {}

  // False if no match with this score would be kept, which saves finding its session.
  bool MayWant(int64_t score);
  void Add(Match match);

  // Whether the limit may have left out a wanted match.
  bool more() const { return more_; }
  std::vector<Match> Sorted() &&;

 private:
  const MatchRequest& request_;
  std::vector<Match> heap_;  // The worst on top.
  bool more_ = false;
};

// Gathers an index's matches, and passes them on best first. Few then need their sessions found.
class Shortlist {
 public:
  // `add` finds the session of a document, and adds it to `best`, which must outlive this.
  Shortlist(BestMatches& best, std::function<absl::Status(int64_t doc, int64_t score)> add)
      : best_(best), add_(std::move(add)) {}

  absl::Status Offer(int64_t doc, int64_t score);
  // Call it last.
  absl::Status Flush();

 private:
  struct Entry {
    int64_t doc = 0;
    int64_t score = 0;

    bool operator<(const Entry& other) const;  // Whether it comes after `other`.
  };

  BestMatches& best_;
  const std::function<absl::Status(int64_t, int64_t)> add_;
  std::vector<Entry> entries_;
};

}  // namespace coldshard
