#include "storage/search/search.h"

#include <algorithm>
#include <map>
#include <utility>

#include "storage/codec/token.h"
#include "storage/root/survey.h"
#include "storage/search/query_text.h"
#include "storage/search/round.h"

namespace coldshard {
namespace {

// Shards are asked for more than a page, since some of their matches may not count.
constexpr int64_t kSpareMatches = 16;
constexpr int64_t kLimitGrowth = 4;

class Searcher {
 public:
  Searcher(RootFile& file, ArchiveReader& archive, const Binding& binding,
           const std::vector<SearchedShard>& shards, const SearchRequest& request)
      : file_(file),
        archive_(archive),
        binding_(binding),
        shards_(shards),
        request_(request),
        definition_(DefinitionOf(file.spec())),
        scope_{Value::Text(request.query), Value::Blob(request.session.bytes())} {}

  absl::StatusOr<SearchResult> Run(const Progress& progress) {
    if (definition_.tables.empty()) {
      return Error(Reason::kBadConfig, "the project has no column to search",
                   R"(add search = ["COLUMN"] to one of its [[projects.tables]], then run )"
                   "`coldshard rebuild-index`");
    }
    ASSIGN_OR_RETURN(ScratchIndex scratch, ScratchIndex::Make(definition_));
    RETURN_IF_ERROR(ReadRequest(scratch));
    const int64_t wanted = skip_ + page_size_ + 1;  // One more shows whether there is a next page.
    for (match_.limit = wanted + kSpareMatches;; match_.limit *= kLimitGrowth) {
      RETURN_IF_ERROR(progress(0, 0));
      Round round(shards_, definition_, match_, wanted);
      round.AskShards();
      RETURN_IF_ERROR(file_.Read(binding_, [&](RootConnection& root) {
        RETURN_IF_ERROR(round.ReadRoot(root, scratch, progress));
        return MakeRootHits(root, round.matches(), scratch);
      }));
      const bool same_indexes = round.AskShards();
      round.AcceptLateMatches();
      if (same_indexes && !round.FallsShort()) {
        return MakePage(round);
      }
    }
  }

 private:
  // A token holds the place of the last hit, and how many matches in that place have been returned.
  absl::Status ReadRequest(ScratchIndex& scratch) {
    ASSIGN_OR_RETURN(page_size_, PageSize(request_.page_size));
    ASSIGN_OR_RETURN(match_.query, PrepareQuery(scratch, request_.query));
    ASSIGN_OR_RETURN(const Tuple token, OpenToken(scope_, request_.page_token, 4));
    if (const std::vector<Value> values = token.values(); !values.empty()) {
      match_.from = {values[0].integer, SessionKey(std::string(values[1].bytes)),
                     std::string(values[2].bytes)};
      skip_ = std::clamp<int64_t>(values[3].integer, 0, INT32_MAX);
    }
    if (!request_.session.empty()) {
      ASSIGN_OR_RETURN(match_.session, file_.Get(binding_, [&](RootConnection& root) {
        return ResolveKey(root, request_.session);
      }));
    }
    return absl::OkStatus();
  }

  // The positions in `matches` of this page: [first, end).
  std::pair<int64_t, int64_t> PageIn(const std::vector<Match>& matches) const {
    int64_t first = 0;
    while (first < std::min(skip_, std::ssize(matches)) && matches[first].place == *match_.from) {
      ++first;
    }
    return {first, std::min(first + page_size_, std::ssize(matches))};
  }

  HitMaker Maker() const {
    return {*schema_, file_.spec(), definition_, match_.query, request_.marks};
  }

  // Now, while the rows are sure to be there. Late matches can only push these off the page.
  absl::Status MakeRootHits(RootConnection& root, const std::vector<Match>& matches,
                            ScratchIndex& scratch) {
    schema_ = root.shared_schema();
    root_hits_.clear();
    for (auto [i, end] = PageIn(matches); i < end; ++i) {
      if (matches[i].in_root()) {
        ASSIGN_OR_RETURN(root_hits_[matches[i]], Maker().FromRoot(root.db(), matches[i], scratch));
      }
    }
    return absl::OkStatus();
  }

  SearchResult MakePage(const Round& round) {
    const std::vector<Match>& matches = round.matches();
    const auto [first, end] = PageIn(matches);
    SearchResult result{.hits = std::vector<Hit>(end - first), .shards = round.Answers()};
    std::vector<ArchivedHit> archived;
    for (int64_t i = first; i < end; ++i) {
      Hit& hit = result.hits[i - first];
      if (matches[i].in_root()) {
        hit = std::move(root_hits_[matches[i]]);
      } else {
        hit = Maker().Begin(matches[i]);
        hit.shard = shards_[matches[i].shard].name;
        archived.push_back({matches[i], round.MarkerOf(matches[i]), &hit});
      }
    }
    Maker().FromArchive(archive_, archived);
    for (const ArchivedHit& each : archived) {
      result.shards[each.match.shard].status.Update(each.failure);
    }
    if (end < std::ssize(matches)) {
      const Place& last = matches[end - 1].place;
      const int64_t returned = std::count_if(matches.begin(), matches.begin() + end,
                                             [&](const Match& each) { return each.place == last; });
      result.next_page_token =
          MakeToken(scope_, {Value::Integer(last.score), Value::Blob(last.session.bytes()),
                             Value::Text(last.table), Value::Integer(returned)});
    }
    return result;
  }

  RootFile& file_;
  ArchiveReader& archive_;
  const Binding& binding_;
  const std::vector<SearchedShard>& shards_;
  const SearchRequest& request_;
  const IndexDefinition definition_;
  const Tuple scope_;

  MatchRequest match_;
  int64_t page_size_ = 0;
  int64_t skip_ = 0;
  std::shared_ptr<const RootSchema> schema_;
  std::map<Match, Hit> root_hits_;
};

}  // namespace

absl::StatusOr<SearchResult> Search(RootFile& file, ArchiveReader& archive, const Binding& binding,
                                    const std::vector<SearchedShard>& shards,
                                    const SearchRequest& request, const Progress& progress) {
  return Searcher(file, archive, binding, shards, request).Run(progress);
}

}  // namespace coldshard
