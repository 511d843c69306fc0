#include "storage/search/hits.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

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

}  // namespace

Hit HitMaker::Begin(const Match& match) const {
  return {.session = match.place.session,
          .table = schema_.FindTable(match.place.table)->info->name,
          .score = match.place.score};
}

absl::Status HitMaker::Complete(const TableLayout& layout, std::string_view content,
                                std::string_view side, ScratchIndex& scratch, Hit& hit) const {
  const MovedTable& today = *schema_.FindTable(hit.table);
  const Projection projection(layout, today);
  const std::vector<Value> values = DecodeTuple(content);
  for (const size_t position : PositionsOf(*today.info, PrimaryKeyOf(*today.info))) {
    const std::optional<size_t> source = projection.source(position);
    hit.row_key.Append(source ? values[*source] : Value());
  }
  if (hit.row_key.empty() && layout.has_rowid()) {
    ByteReader in(side);
    hit.row_key.Append(ReadValue(in));
  }
  const Sources sources =
      FindSources(definition_, *FindNamed(definition_.tables, hit.table), layout, spec_);
  ASSIGN_OR_RETURN(const std::optional<std::string> snippet,
                   scratch.Snippet(query_, PickText(content, sources), marks_));
  hit.snippet = Shortened(snippet.value_or(""));
  return absl::OkStatus();
}

absl::StatusOr<Hit> HitMaker::FromRoot(Database& db, const Match& match,
                                       ScratchIndex& scratch) const {
  const MovedTable& table = *schema_.FindTable(match.place.table);
  Hit hit = Begin(match);
  RETURN_IF_ERROR(
      db.Sql(fmt::format("SELECT {} FROM {} t WHERE {}", ColumnList("t", table.info->columns),
                         InMain(table.info->name), EqualsParameters("t", table.row_key)),
             Spread(match.row_key))
          .Each([&](const Row& row) {
            return Complete(schema_.layout[table.position], WholeRow(row).bytes(),
                            match.row_key.bytes(), scratch, hit);
          }));
  return hit;
}

absl::Status HitMaker::FromChunk(const ChunkDecoder::Rows& chunk, const ArchivedHit& archived,
                                 ScratchIndex& scratch) const {
  const CopiedRow row = RowIn(chunk, archived.match.row);
  return Complete((*chunk.layout)[row.table], row.content, row.side, scratch, *archived.hit);
}

void HitMaker::FromArchive(ArchiveReader& archive, std::vector<ArchivedHit>& hits) const {
  std::ranges::sort(hits, {}, [](const ArchivedHit& each) {
    return std::pair(each.match.generation, each.match.row);
  });
  const auto complete = [&](size_t first, size_t end) {
    absl::StatusOr<ScratchIndex> scratch = ScratchIndex::Make(definition_);
    ArchiveReader::ChunkPtr chunk;
    for (size_t i = first; i < end; ++i) {
      ArchivedHit& each = hits[i];
      each.failure = [&] {
        RETURN_IF_ERROR(scratch.status());
        if (chunk == nullptr || hits[i - 1].match.generation != each.match.generation ||
            !chunk->Holds(each.match.row)) {
          chunk = archive.Cached(each.marker, each.match.row);
        }
        if (chunk == nullptr) {
          ASSIGN_OR_RETURN(chunk, archive.Load(each.marker, each.match.row, each.hit->shard));
        }
        return FromChunk(*chunk, each, *scratch);
      }();
    }
  };
  const size_t loaders = std::min<size_t>(
      {kMostLoaders, std::max(1U, std::thread::hardware_concurrency()), hits.size()});
  std::vector<std::jthread> threads;
  threads.reserve(loaders);
  for (size_t i = 0; i < loaders; ++i) {
    threads.emplace_back(complete, hits.size() * i / loaders, hits.size() * (i + 1) / loaders);
  }
}

}  // namespace coldshard
