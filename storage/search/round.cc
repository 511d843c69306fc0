#include "storage/search/round.h"

#include <algorithm>
#include <functional>
#include <thread>

#include "storage/root/survey.h"
#include "storage/search/root_matches.h"

namespace coldshard {

bool Round::AskShards() {
  std::vector<absl::StatusOr<ShardMatches>> fresh = answers_;
  const auto ask = [&](size_t i) {
    if (answers_[i].ok()) {
      fresh[i] = shards_[i].find(request_, answers_[i]->mark);
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < shards_.size(); ++i) {
      others.emplace_back(ask, i);
    }
    if (!shards_.empty()) {
      ask(0);
    }
  }
  bool same_indexes = true;
  for (size_t i = 0; i < shards_.size(); ++i) {
    if (fresh[i].ok()) {
      const IndexId before = answers_[i]->mark.index;
      same_indexes &= before == IndexId{} || before == fresh[i]->mark.index;
      TakeMatches(i, *fresh[i]);
    }
  }
  answers_ = std::move(fresh);
  return same_indexes;
}

absl::Status Round::ReadRoot(RootConnection& root, ScratchIndex& scratch,
                             const Progress& progress) {
  MatchRequest request = request_;
  request.limit = wanted_;
  ASSIGN_OR_RETURN(matches_, FindInRoot(root, definition_, request, scratch, progress));
  for (const std::vector<Match>* list : {&matches_, &candidates_}) {
    for (const Match& match : *list) {
      RETURN_IF_ERROR(NoteMarker(root, match.place.session));
    }
  }
  for (Match& match : std::exchange(candidates_, {})) {
    if (Counts(match)) {
      ASSIGN_OR_RETURN(const std::vector<bool> voids,
                       root.markers().Voids(match.generation, match.row, 1));
      if (!voids[0]) {
        matches_.push_back(std::move(match));
      }
    }
  }
  Merge();
  return absl::OkStatus();
}

void Round::AcceptLateMatches() {
  for (Match& match : std::exchange(candidates_, {})) {
    // If the snapshot has no word of the session, the root had none of its rows that belong on this
    // page.
    markers_.try_emplace(match.place.session,
                         Marker{.generation = match.generation, .key = match.place.session});
    if (Counts(match)) {
      matches_.push_back(std::move(match));
    }
  }
  Merge();
}

std::vector<ShardAnswer> Round::Answers() const {
  std::vector<ShardAnswer> answers;
  answers.reserve(shards_.size());
  for (size_t i = 0; i < shards_.size(); ++i) {
    answers.push_back(
        {shards_[i].name, answers_[i].status(), answers_[i].ok() ? answers_[i]->warning : ""});
  }
  return answers;
}

void Round::TakeMatches(size_t shard, ShardMatches& found) {
  if (found.more && !found.matches.empty() && (!horizon_ || found.matches.back() < *horizon_)) {
    horizon_ = found.matches.back();
  }
  for (Match& match : std::exchange(found.matches, {})) {
    match.shard = shard;
    // An index from before a change of config may cover a table that is no longer searched.
    if (FindNamed(definition_.tables, match.place.table) != nullptr) {
      candidates_.push_back(std::move(match));
    }
  }
}

absl::Status Round::NoteMarker(RootConnection& root, const SessionKey& session) {
  const auto [entry, is_new] = markers_.try_emplace(session);
  if (!is_new) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(session));
  if (!marker || !marker->has_left()) {
    return absl::OkStatus();
  }
  const absl::Status served = ResolveKey(root, session).status();
  if (served.ok()) {
    entry->second = *marker;
  }
  return Is(served, Reason::kSessionNotFound) ? absl::OkStatus() : served;
}

bool Round::Counts(const Match& match) const {
  const Marker& marker = MarkerOf(match);
  return marker.generation == match.generation && match.row >= marker.first_row_to_read();
}

void Round::Merge() {
  // After a rehome, two shards have the same copy. The new home's match is the one to keep.
  std::ranges::stable_sort(matches_, {}, &Match::superseded);
  std::stable_sort(matches_.begin(), matches_.end());
  matches_.erase(std::unique(matches_.begin(), matches_.end(), std::mem_fn(&Match::IsSameRow)),
                 matches_.end());
  while (std::ssize(matches_) > wanted_ ||
         (horizon_ && !matches_.empty() && *horizon_ < matches_.back())) {
    matches_.pop_back();
  }
}

}  // namespace coldshard
