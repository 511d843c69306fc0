// One try at one page of a search: which matches count, and in what order (see search.h).
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "storage/search/search.h"

namespace coldshard {

// Call AskShards, ReadRoot, AskShards and AcceptLateMatches, in that order.
class Round {
 public:
  // It needs the first `wanted` matches of `request`, whose own limit is for the shards.
  Round(const std::vector<SearchedShard>& shards, const IndexDefinition& definition,
        MatchRequest request, int64_t wanted)
      : shards_(shards),
        definition_(definition),
        request_(std::move(request)),
        wanted_(wanted),
        answers_(shards.size(), ShardMatches()) {}

  // Gathers what the shards have indexed since they were last asked. False if one of them has
  // changed its index generation, so that what is new cannot be told.
  bool AskShards();

  // Inside a snapshot. Adds the root's matches, and judges the shards' by its markers.
  absl::Status ReadRoot(RootConnection& root, ScratchIndex& scratch, const Progress& progress);

  // Judges the matches in copies that were indexed after the shards were first asked.
  void AcceptLateMatches();

  // Whether a shard may have left out a match that is wanted.
  bool FallsShort() const { return horizon_ && std::ssize(matches_) < wanted_; }

  const std::vector<Match>& matches() const { return matches_; }
  const Marker& MarkerOf(const Match& match) const { return markers_.at(match.place.session); }
  std::vector<ShardAnswer> Answers() const;

 private:
  void TakeMatches(size_t shard, ShardMatches& found);
  absl::Status NoteMarker(RootConnection& root, const SessionKey& session);
  bool Counts(const Match& match) const;
  void Merge();

  const std::vector<SearchedShard>& shards_;
  const IndexDefinition& definition_;
  const MatchRequest request_;
  const int64_t wanted_;

  std::vector<absl::StatusOr<ShardMatches>> answers_;
  std::vector<Match> candidates_;  // From the shards, and not yet judged.
  std::optional<Match> horizon_;   // Past it, some shard has matches that it has not told of.
  // As of the snapshot. Of generation 0 for a session that is not served from a copy.
  std::map<SessionKey, Marker> markers_;
  std::vector<Match> matches_;
};

}  // namespace coldshard
