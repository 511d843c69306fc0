#include "storage/search/hits.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <vector>

#include "base/async.h"
#include "storage/root/projection.h"
#include "storage/root/session_sql.h"
#include "storage/search/replay.h"

namespace coldshard {
namespace {

constexpr size_t kMostSnippetBytes = 10'000;
constexpr size_t kMostLoaders = 4;

// One token can be of any length.
std::string Shortened(std::string snippet) {
  if (snippet.size() > kMostSnippetBytes) {
    size_t size = kMostSnippetBytes;
    while (size > 0 && (snippet[size] & 0xc0) == 0x80) {  // Not within a character.
      --size;
    }
    snippet.replace(size, std::string::npos, "...");
  }
  return snippet;
}

// Gives hits their keys at once, and snippets that need the scratch table a table's worth at a
// time.
class Completer {
 public:
  Completer(const HitMaker& maker, ScratchIndex& scratch) : maker_(maker), scratch_(scratch) {}

  absl::Status Add(const TableLayout& layout, std::string_view content, std::string_view side,
                   Hit& hit) {
    if (layout != layout_) {
      Adopt(layout, hit.table);
    }
    const std::vector<Value> values = DecodeTuple(content);
    for (const std::optional<size_t>& source : key_sources_) {
      hit.row_key.Append(source ? values[*source] : Value());
    }
    if (hit.row_key.empty() && layout.has_rowid()) {
      ByteReader in(side);
      hit.row_key.Append(ReadValue(in));
    }
    const std::vector<Value> text = PickText(content, text_sources_);
    if (std::optional<std::string> snippet = scratch_.SnippetAtOnce(text, maker_.marks)) {
      hit.snippet = Shortened(*std::move(snippet));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(scratch_.Add(std::ssize(waiting_), text));
    waiting_.push_back(&hit);
    return scratch_.IsFull() ? Flush() : absl::OkStatus();
  }

  absl::Status Flush() {
    if (waiting_.empty()) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(
        scratch_.Snippets(maker_.query, maker_.marks, [&](int64_t doc, std::string snippet) {
          waiting_[doc]->snippet = Shortened(std::move(snippet));
        }));
    waiting_.clear();
    return scratch_.Clear();
  }

 private:
  void Adopt(const TableLayout& layout, const std::string& table) {
    const MovedTable& today = *maker_.schema.FindTable(table);
    const Projection projection(layout, today);
    key_sources_.clear();
    for (const size_t position : PositionsOf(*today.info, PrimaryKeyOf(*today.info))) {
      key_sources_.push_back(projection.source(position));
    }
    const IndexDefinition& definition = maker_.memory.definition();
    text_sources_ =
        FindSources(definition, *FindNamed(definition.tables, table), layout, maker_.spec);
    layout_ = layout;
  }

  const HitMaker& maker_;
  ScratchIndex& scratch_;
  std::vector<Hit*> waiting_;  // By their documents in `scratch_`.

  // Of the last row.
  TableLayout layout_;
  std::vector<std::optional<size_t>> key_sources_;
  Sources text_sources_;
};

absl::Status CompleteEach(const HitMaker& maker, std::span<OpenHit> hits,
                          absl::FunctionRef<absl::Status(OpenHit&, Completer&)> add) {
  if (hits.empty()) {
    return absl::OkStatus();
  }
  return maker.memory.WithScratch([&](ScratchIndex& scratch) {
    RETURN_IF_ERROR(scratch.NarrowTo(maker.query));
    Completer completer(maker, scratch);
    for (OpenHit& open : hits) {
      RETURN_IF_ERROR(add(open, completer));
    }
    return completer.Flush();
  });
}

// `hits` are in order of generation and row.
absl::Status CompleteFromChunks(const HitMaker& maker, ArchiveReader& archive,
                                std::span<OpenHit> hits) {
  ArchiveReader::ChunkPtr chunk;
  Generation generation{};
  return CompleteEach(maker, hits, [&](OpenHit& open, Completer& completer) {
    const Match& match = *open.match;
    if (chunk == nullptr || generation != match.generation || !chunk->Holds(match.row)) {
      generation = match.generation;
      chunk = archive.Cached(*open.marker, match.row);
    }
    if (chunk == nullptr) {
      const auto loaded = archive.Load(*open.marker, match.row, open.hit->shard);
      open.failure = loaded.status();
      chunk = loaded.value_or(nullptr);
    }
    if (chunk == nullptr) {
      return absl::OkStatus();
    }
    const CopiedRow row = RowIn(*chunk, match.row);
    return completer.Add((*chunk->layout)[row.table], row.content, row.side, *open.hit);
  });
}

}  // namespace

Hit HitMaker::Begin(const Match& match) const {
  return {.session = match.place.session,
          .table = schema.FindTable(match.place.table)->info->name,
          .score = match.place.score};
}

absl::Status HitMaker::CompleteFromRoot(Database& db, std::span<OpenHit> hits) const {
  std::vector<std::string> selects(schema.tables.size());
  return CompleteEach(*this, hits, [&](OpenHit& open, Completer& completer) {
    const MovedTable& table = *schema.FindTable(open.hit->table);
    std::string& select = selects[table.position];
    if (select.empty()) {
      select = fmt::format("SELECT {} FROM {} t WHERE {}", ColumnList("t", table.info->columns),
                           InMain(table.info->name), EqualsParameters("t", table.row_key));
    }
    const Tuple& row_key = open.match->row_key;
    return db.Sql(select, Spread(row_key)).Each([&](const Row& row) {
      return completer.Add(schema.layout[table.position], WholeRow(row).bytes(), row_key.bytes(),
                           *open.hit);
    });
  });
}

absl::Status HitMaker::CompleteFromArchive(ArchiveReader& archive, std::span<OpenHit> hits) const {
  std::ranges::sort(hits, {}, [](const OpenHit& each) {
    return std::pair(each.match->generation, each.match->row);
  });
  static const size_t cores = std::thread::hardware_concurrency();
  const size_t to_load = std::ranges::count_if(hits, [&](const OpenHit& each) {
    return archive.Cached(*each.marker, each.match->row) == nullptr;
  });
  const size_t loaders = std::clamp<size_t>(std::min(cores, to_load), 1, kMostLoaders);
  const auto complete = [&](size_t share) {
    const size_t first = hits.size() * share / loaders;
    const size_t end = hits.size() * (share + 1) / loaders;
    return CompleteFromChunks(*this, archive, hits.subspan(first, end - first));
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t share = 1; share < loaders; ++share) {
    others.push_back(Async([&complete, share] { return complete(share); }));
  }
  absl::Status status = complete(0);
  for (std::future<absl::Status>& other : others) {
    status.Update(other.get());
  }
  return status;
}

}  // namespace coldshard
