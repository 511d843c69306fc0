#include "storage/search/search.h"

#include <algorithm>
#include <map>
#include <optional>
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
  Searcher(const SearchedStores& stores, const SearchRequest& request, const Progress& progress)
      : stores_(stores),
        request_(request),
        progress_(progress),
        scope_{Value::Text(request.query), Value::Blob(request.session.bytes())} {}

  absl::StatusOr<SearchResult> Run() {
    if (stores_.memory.definition().tables.empty()) {
      return Error(Reason::kBadConfig, "the project has no column to search",
                   R"(add search = ["COLUMN"] to one of its [[projects.tables]], then run )"
                   "`coldshard rebuild-index`");
    }
    RETURN_IF_ERROR(ReadRequest());
    const int64_t wanted = skip_ + page_size_ + 1;  // One more shows whether there is a next page.
    const int64_t spare = kSpareMatches / std::max<int64_t>(1, std::ssize(stores_.shards));
    for (match_.limit = wanted + spare;; match_.limit *= kLimitGrowth) {
      RETURN_IF_ERROR(progress_(0, 0));
      match_.floor = std::make_shared<ScoreFloor>(match_.limit);
      Round round(stores_, match_, wanted);
      ASSIGN_OR_RETURN(bool sound, TrySideBySide(round));
      if (!sound) {
        ASSIGN_OR_RETURN(sound, FinishInTurn(round));
      }
      if (sound && !round.FallsShort()) {
        ASSIGN_OR_RETURN(std::optional<SearchResult> page, MakePage(round));
        if (page) {
          return *std::move(page);
        }
      }
    }
  }

 private:
  // Asks the shards in any case. If it returns false, their answers have not been judged.
  absl::StatusOr<bool> TrySideBySide(Round& round) {
    const ActiveIndexes before = stores_.memory.active_indexes();
    if (before.empty()) {
      round.AskShards();
      return false;
    }
    return stores_.file.Get(stores_.binding, [&](RootConnection& root) -> absl::StatusOr<bool> {
      round.AskShards();
      RETURN_IF_ERROR(round.ReadRoot(root, progress_));
      if (!round.AwaitShards(stores_.snapshot_patience) || !round.HasIndexes(before)) {
        return false;
      }
      RETURN_IF_ERROR(Judge(root, round));
      return true;
    });
  }

  // False if a shard has changed its index generation, so that what is new cannot be told.
  absl::StatusOr<bool> FinishInTurn(Round& round) {
    round.AwaitShards();
    const ActiveIndexes before = round.Indexes();
    RETURN_IF_ERROR(stores_.file.Read(stores_.binding, [&](RootConnection& root) {
      RETURN_IF_ERROR(round.ReadRoot(root, progress_));
      return Judge(root, round);
    }));
    round.AskShards();
    round.AwaitShards();
    round.AcceptLateMatches();
    stores_.memory.Remember(round.Indexes());
    return round.HasIndexes(before);
  }

  // A token holds the place of the last hit, and how many matches in that place have been returned.
  absl::Status ReadRequest() {
    ASSIGN_OR_RETURN(page_size_, PageSize(request_.page_size));
    RETURN_IF_ERROR(stores_.memory.WithScratch([&](ScratchIndex& scratch) {
      ASSIGN_OR_RETURN(match_.query, PrepareQuery(scratch, request_.query));
      return absl::OkStatus();
    }));
    ASSIGN_OR_RETURN(const Tuple token, OpenToken(scope_, request_.page_token, 4));
    if (const std::vector<Value> values = token.values(); !values.empty()) {
      match_.from = {values[0].integer, SessionKey(std::string(values[1].bytes)),
                     std::string(values[2].bytes)};
      skip_ = std::clamp<int64_t>(values[3].integer, 0, INT32_MAX);
    }
    if (!request_.session.empty()) {
      ASSIGN_OR_RETURN(match_.session, stores_.file.Get(stores_.binding, [&](RootConnection& root) {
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
    return {*schema_, stores_.file.spec(), stores_.memory, match_.query, request_.marks};
  }

  // Makes the root's hits now, while their rows are sure to be there. Late matches can only push
  // them off the page.
  absl::Status Judge(RootConnection& root, Round& round) {
    RETURN_IF_ERROR(round.JudgeShards(root));
    schema_ = root.shared_schema();
    root_hits_.clear();
    const std::vector<Match>& matches = round.matches();
    std::vector<OpenHit> open;
    for (auto [i, end] = PageIn(matches); i < end; ++i) {
      if (matches[i].in_root()) {
        open.push_back({&matches[i], &(root_hits_[matches[i]] = Maker().Begin(matches[i]))});
      }
    }
    return Maker().CompleteFromRoot(root.db(), open);
  }

  // Nothing if the round is out of date.
  absl::StatusOr<std::optional<SearchResult>> MakePage(const Round& round) {
    const std::vector<Match>& matches = round.matches();
    const auto [first, end] = PageIn(matches);
    SearchResult result{.hits = std::vector<Hit>(end - first), .shards = round.Answers()};
    std::vector<OpenHit> archived;
    for (int64_t i = first; i < end; ++i) {
      Hit& hit = result.hits[i - first];
      if (matches[i].in_root()) {
        hit = std::move(root_hits_[matches[i]]);
      } else {
        hit = Maker().Begin(matches[i]);
        hit.shard = stores_.shards[matches[i].shard].name;
        archived.push_back({&matches[i], &hit, &round.MarkerOf(matches[i])});
      }
    }
    RETURN_IF_ERROR(Maker().CompleteFromArchive(stores_.archive, archived));
    for (const OpenHit& each : archived) {
      if (Is(each.failure, Reason::kLocationChanged)) {
        return std::nullopt;
      }
      result.shards[each.match->shard].status.Update(each.failure);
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

  const SearchedStores& stores_;
  const SearchRequest& request_;
  const Progress& progress_;
  const Tuple scope_;

  MatchRequest match_;
  int64_t page_size_ = 0;
  int64_t skip_ = 0;
  std::shared_ptr<const RootSchema> schema_;
  std::map<Match, Hit> root_hits_;
};

}  // namespace

absl::StatusOr<SearchResult> Search(const SearchedStores& stores, const SearchRequest& request,
                                    const Progress& progress) {
  return Searcher(stores, request, progress).Run();
}

}  // namespace coldshard
