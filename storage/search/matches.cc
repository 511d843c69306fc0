#include "storage/search/matches.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace coldshard {

bool Place::operator<(const Place& other) const {
  return std::tie(other.score, session.bytes(), table) <
         std::tie(score, other.session.bytes(), other.table);
}

bool Match::IsSameRow(const Match& other) const {
  return generation == other.generation && row == other.row && place == other.place;
}

bool Match::operator<(const Match& other) const {
  return place == other.place ? std::tie(generation, row) < std::tie(other.generation, other.row)
                              : place < other.place;
}

void ScoreFloor::Note(int64_t score) {
  const absl::MutexLock lock(&mutex_);
  best_.push(score);
  if (std::ssize(best_) > count_) {
    best_.pop();
  }
  score_ = std::ssize(best_) == count_ ? best_.top() : 0;
}

bool BestMatches::MayWant(int64_t score) {
  if (request_.floor != nullptr && score < request_.floor->score()) {
    return false;
  }
  if (std::ssize(heap_) == request_.limit && score < heap_.front().place.score) {
    more_ = true;
    return false;
  }
  return !request_.from || score <= request_.from->score;
}

void BestMatches::Add(Match match) {
  if ((request_.from && match.place < *request_.from) ||
      (!request_.session.empty() && match.place.session != request_.session)) {
    return;
  }
  if (request_.floor != nullptr) {
    request_.floor->Note(match.place.score);
  }
  heap_.push_back(std::move(match));
  std::push_heap(heap_.begin(), heap_.end());
  if (std::ssize(heap_) > request_.limit) {
    std::pop_heap(heap_.begin(), heap_.end());
    heap_.pop_back();
    more_ = true;
  }
}

std::vector<Match> BestMatches::Sorted() && {
  std::sort_heap(heap_.begin(), heap_.end());
  return std::move(heap_);
}

bool Shortlist::Entry::operator<(const Entry& other) const {
  return std::tie(score, other.doc) < std::tie(other.score, doc);
}

absl::Status Shortlist::Offer(int64_t doc, int64_t score) {
  constexpr size_t kMostEntries = 4096;
  if (best_.MayWant(score)) {
    entries_.push_back({doc, score});
  }
  return entries_.size() < kMostEntries ? absl::OkStatus() : Flush();
}

absl::Status Shortlist::Flush() {
  std::make_heap(entries_.begin(), entries_.end());
  for (; !entries_.empty() && best_.MayWant(entries_.front().score); entries_.pop_back()) {
    RETURN_IF_ERROR(add_(entries_.front().doc, entries_.front().score));
    std::pop_heap(entries_.begin(), entries_.end());
  }
  entries_.clear();
  return absl::OkStatus();
}

}  // namespace coldshard
