// One try at one page of a search: which matches count, and in what order (see search.h).
#pragma once

#include <future>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "storage/search/search.h"

namespace coldshard {

class Round {
 public:
  // It needs the first `wanted` matches of `request`, whose own limit is for the shards. The
  // request has a floor.
  Round(const SearchedStores& stores, MatchRequest request, int64_t wanted)
      : stores_(stores),
        request_(std::move(request)),
        wanted_(wanted),
        answers_(stores.shards.size(), ShardMatches()) {}
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() { AwaitShards(); }

  // Starts asking the shards for what they have indexed since they were last asked.
  void AskShards();
  // Gathers their answers, if all have come by the end of `patience`. Returns whether they have.
  bool AwaitShards(absl::Duration patience = absl::InfiniteDuration());

  // The generations that the shards have answered from.
  ActiveIndexes Indexes() const;
  // Whether every shard that has answered did so from the generation that `before` gives it.
  bool HasIndexes(const ActiveIndexes& before) const;

  // Both inside one snapshot. They find the root's matches; and add those of the shards' answers
  // that count by its markers.
  absl::Status ReadRoot(RootConnection& root, const Progress& progress);
  absl::Status JudgeShards(RootConnection& root);

  // Adds the matches of answers that have been gathered since JudgeShards.
  void AcceptLateMatches();

  // Whether a store may have left out a match that is wanted.
  bool FallsShort() const { return (horizon_ || floor_ > 0) && std::ssize(matches_) < wanted_; }

  const std::vector<Match>& matches() const { return matches_; }
  const Marker& MarkerOf(const Match& match) const { return markers_.at(match.place.session); }
  std::vector<ShardAnswer> Answers() const;

 private:
  void TakeMatches(size_t shard, ShardMatches& found);
  absl::Status NoteMarker(RootConnection& root, const SessionKey& session);
  bool Counts(const Match& match) const;
  absl::StatusOr<bool> CountsInSnapshot(RootConnection& root, const Match& match);
  void Trim();

  const SearchedStores& stores_;
  const MatchRequest request_;
  const int64_t wanted_;

  std::map<size_t, std::future<absl::StatusOr<ShardMatches>>> awaited_;  // By shard.
  absl::Time deadline_;
  std::vector<absl::StatusOr<ShardMatches>> answers_;
  std::vector<Match> candidates_;  // From the shards, and not yet judged.
  std::optional<Match> horizon_;   // Past it, some shard has matches that it has not told of.
  int64_t floor_ = 0;              // Below this score, any store may have.
  bool root_was_read_ = false;
  // As of the snapshot. Of generation 0 for a session that is not served from a copy.
  std::map<SessionKey, Marker> markers_;
  std::set<std::pair<Generation, int64_t>> void_rows_;  // A rehome can make them late matches too.
  std::vector<Match> matches_;
};

}  // namespace coldshard
