#include "storage/search/parity.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "storage/search/query_text.h"
#include "storage/search/replay.h"
#include "storage/search/score.h"

namespace coldshard {
namespace {

constexpr int64_t kSamples = 24;
constexpr int64_t kRowsInSample = 16;

using Matches = std::vector<std::pair<int64_t, int64_t>>;  // Documents and their scores.

// The start of the text as a phrase, or its last word.
std::string ProbeFor(const Value& value) {
  constexpr size_t kProbeBytes = 48;
  constexpr const char* kSpaces = " \t\r\n";
  const std::string text = value.type == Type::kInteger ? std::to_string(value.integer) : "";
  const std::string_view words = text.empty() ? value.bytes : text;
  const size_t end = words.find_last_not_of(kSpaces) + 1;
  const size_t last = words.substr(0, end).find_last_of(kSpaces) + 1;
  const size_t start = std::min(words.find_first_of(kSpaces, kProbeBytes), 4 * kProbeBytes);
  return fmt::format("{} OR {}", AsPhrase(words.substr(0, start)),
                     AsPhrase(words.substr(last, kProbeBytes)));
}

absl::Status CheckSample(Database& db, const SearchIndex& index, const DocSpan& span, int64_t doc,
                         Replay& replay, ScratchIndex& scratch) {
  ASSIGN_OR_RETURN(const std::optional<Manifest> copy, Copies(db).Find(span.copy));
  const auto chunk = replay.ChunkAt(copy.value_or(Manifest{.id = span.copy}), span.first_row);
  if (!chunk.ok()) {
    // A copy that has been damaged since it was indexed says nothing about the index.
    return Is(chunk.status(), Reason::kDamaged) ? absl::OkStatus() : chunk.status();
  }
  const int64_t end_doc = std::min(doc + kRowsInSample, span.first_doc + span.row_count);
  std::vector<std::string> probes;
  RETURN_IF_ERROR(scratch.Clear());
  for (int64_t each = doc; each < end_doc; ++each) {
    const std::vector<Value> text =
        PickText(RowIn(**chunk, span.first_row + each - span.first_doc).content, span.sources);
    RETURN_IF_ERROR(scratch.Add(each, text));
    for (size_t i = 0; i < text.size() && (each == doc || each == end_doc - 1); ++i) {
      probes.push_back(ProbeFor(text[i]));
    }
  }
  const std::string select =
      fmt::format("SELECT rowid, coldshard_score({0}) FROM {0}(?) WHERE rowid >= ? AND rowid < ?",
                  index.table());
  for (const std::string& probe : probes) {
    Matches expected;
    RETURN_IF_ERROR(scratch.Match(probe, [&](int64_t match, int64_t score) {
      expected.emplace_back(match, score);
      return absl::OkStatus();
    }));
    ASSIGN_OR_RETURN(const Matches found,
                     db.Sql(select, probe, doc, end_doc).All([](const Row& row) {
                       return std::pair(row.Int(0), row.Int(1));
                     }));
    if (found != expected) {
      return Error(Reason::kDamaged,
                   fmt::format("index generation {} does not find the rows of copy {}",
                               Raw(index.id), Raw(span.copy)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckParity(Database& db, const SearchIndex& index) {
  if (index.next_doc == 0) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(DefineScore(db));
  ASSIGN_OR_RETURN(ScratchIndex scratch, ScratchIndex::Make(index.definition));
  Replay replay(db);
  const int64_t samples = std::min(kSamples, index.next_doc);
  for (int64_t i = 0; i < samples; ++i) {
    const int64_t doc = (index.next_doc - 1) * i / std::max<int64_t>(samples - 1, 1);
    ASSIGN_OR_RETURN(const std::optional<DocSpan> span, Indexes(db).SpanHolding(index.id, doc));
    if (span) {
      RETURN_IF_ERROR(CheckSample(db, index, *span, doc, replay, scratch));
    }
  }
  return absl::OkStatus();
}

}  // namespace coldshard
