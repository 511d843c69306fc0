#include "storage/search/round.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <tuple>

#include "absl/time/clock.h"
#include "base/async.h"
#include "storage/root/survey.h"
#include "storage/search/root_matches.h"

namespace coldshard {
namespace {

// After a rehome, two shards have the same copy. The new home's match comes first.
void Sort(std::vector<Match>& matches) {
  std::ranges::sort(matches, [](const Match& a, const Match& b) {
    return a.IsSameRow(b) ? std::tie(a.superseded, a.shard) < std::tie(b.superseded, b.shard)
                          : a < b;
  });
}

}  // namespace

void Round::AskShards() {
  deadline_ = absl::Now() + stores_.shard_patience;
  for (size_t i = 0; i < answers_.size(); ++i) {
    if (answers_[i].ok()) {
      awaited_[i] = Async([find = stores_.shards[i].find, request = request_,
                           since = answers_[i]->mark] { return find(request, since); });
    }
  }
}

bool Round::AwaitShards(absl::Duration patience) {
  const absl::Time until = std::min(absl::Now() + patience, deadline_);
  for (; !awaited_.empty(); awaited_.erase(awaited_.begin())) {
    auto& [shard, answer] = *awaited_.begin();
    if (answer.wait_for(absl::ToChronoNanoseconds(until - absl::Now())) ==
        std::future_status::ready) {
      answers_[shard] = answer.get();
    } else if (until == deadline_) {
      answers_[shard] = absl::DeadlineExceededError("it did not answer within " +
                                                    absl::FormatDuration(stores_.shard_patience));
    } else {
      return false;
    }
    if (answers_[shard].ok()) {
      TakeMatches(shard, *answers_[shard]);
    }
  }
  return true;
}

ActiveIndexes Round::Indexes() const {
  ActiveIndexes indexes;
  for (size_t i = 0; i < answers_.size(); ++i) {
    if (answers_[i].ok()) {
      indexes[stores_.shards[i].name] = answers_[i]->mark.index;
    }
  }
  return indexes;
}

bool Round::HasIndexes(const ActiveIndexes& before) const {
  return std::ranges::includes(before, Indexes());
}

absl::Status Round::ReadRoot(RootConnection& root, const Progress& progress) {
  MatchRequest request = request_;
  request.limit = wanted_;
  if (std::exchange(root_was_read_, true)) {
    request.floor = nullptr;  // It would count the same matches again.
  }
  return stores_.memory.WithScratch([&](ScratchIndex& scratch) {
    ASSIGN_OR_RETURN(matches_,
                     FindInRoot(root, stores_.memory.definition(), request, scratch, progress));
    return absl::OkStatus();
  });
}

absl::Status Round::JudgeShards(RootConnection& root) {
  std::vector<Match> found = std::exchange(candidates_, {});
  for (Match& own : std::exchange(matches_, {})) {
    found.push_back(std::move(own));
  }
  Sort(found);
  for (auto match = found.begin(); match != found.end() && std::ssize(matches_) < wanted_;
       ++match) {
    ASSIGN_OR_RETURN(const bool counts, CountsInSnapshot(root, *match));
    if (counts && (matches_.empty() || !matches_.back().IsSameRow(*match))) {
      matches_.push_back(std::move(*match));
    }
  }
  Trim();
  return absl::OkStatus();
}

absl::StatusOr<bool> Round::CountsInSnapshot(RootConnection& root, const Match& match) {
  // Also for a match in the root, since a late one may be of the same row.
  RETURN_IF_ERROR(NoteMarker(root, match.place.session));
  if (match.in_root() || !Counts(match)) {
    return match.in_root();
  }
  ASSIGN_OR_RETURN(const std::vector<bool> voids,
                   root.markers().Voids(match.generation, match.row, 1));
  if (voids[0]) {
    void_rows_.emplace(match.generation, match.row);
  }
  return !voids[0];
}

void Round::AcceptLateMatches() {
  for (Match& match : std::exchange(candidates_, {})) {
    // If the snapshot has no word of the session, the root had none of its rows that belong on this
    // page.
    markers_.try_emplace(match.place.session,
                         Marker{.generation = match.generation, .key = match.place.session});
    if (Counts(match) && !void_rows_.contains({match.generation, match.row})) {
      matches_.push_back(std::move(match));
    }
  }
  Sort(matches_);
  matches_.erase(std::unique(matches_.begin(), matches_.end(), std::mem_fn(&Match::IsSameRow)),
                 matches_.end());
  Trim();
}

std::vector<ShardAnswer> Round::Answers() const {
  std::vector<ShardAnswer> answers;
  answers.reserve(stores_.shards.size());
  for (size_t i = 0; i < stores_.shards.size(); ++i) {
    answers.push_back({stores_.shards[i].name, answers_[i].status(),
                       answers_[i].ok() ? answers_[i]->warning : ""});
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
    if (FindNamed(stores_.memory.definition().tables, match.place.table) != nullptr) {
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
  ASSIGN_OR_RETURN(const bool served, IsServed(root, *marker));
  if (served) {
    entry->second = *marker;
  }
  return absl::OkStatus();
}

bool Round::Counts(const Match& match) const {
  const Marker& marker = MarkerOf(match);
  return marker.generation == match.generation && match.row >= marker.first_row_to_read();
}

void Round::Trim() {
  floor_ = request_.floor->score();
  const auto is_past_the_known = [&](const Match& match) {
    return match.place.score < floor_ || (horizon_ && *horizon_ < match);
  };
  while (std::ssize(matches_) > wanted_ ||
         (!matches_.empty() && is_past_the_known(matches_.back()))) {
    matches_.pop_back();
  }
}

}  // namespace coldshard
