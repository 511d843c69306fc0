#include "server/rescue/census.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

namespace coldshard {
namespace {

constexpr Generation kEnd{INT64_MAX};

struct Evidence {
  std::optional<Holding> marker;
  std::vector<HeldCopy> copies;
};

// Lowers `page.last` until it has all that every store holds up to there.
absl::StatusOr<std::map<Generation, Evidence>> Gather(const Witnesses& witnesses, int64_t limit,
                                                      CensusPage& page) {
  std::map<Generation, Evidence> evidence;
  // The root comes first. A copy is sealed before its marker counts on it, so even while moves go
  // on, the shards will have it.
  for (const auto& [shard, witness] : witnesses) {
    ASSIGN_OR_RETURN(std::vector<Holding> holdings,
                     witness.rescue->List(witness.binding(), page.after, page.last, limit));
    if (std::ssize(holdings) >= limit) {
      page.last = holdings.back().generation;
      evidence.erase(evidence.upper_bound(page.last), evidence.end());
    }
    for (Holding& holding : holdings) {
      Evidence& each = evidence[holding.generation];
      if (shard.empty()) {
        each.marker = std::move(holding);
      } else {
        each.copies.push_back({shard, std::move(holding)});
      }
    }
  }
  return evidence;
}

bool IsCopyOf(const Holding& marker, const Holding& copy) {
  return marker.standing != Standing::kRemnant && marker.key == copy.key &&
         (marker.standing == Standing::kLeaving || marker.stats.hash == copy.stats.hash);
}

// Best first. A rehome's target is live, or its source released, once that has finalized.
auto Rank(const Witnesses& witnesses, const HeldCopy& copy) {
  const Standing standing = copy.holding.standing;
  return std::tuple(standing != Standing::kLive, standing,
                    witnesses.at(copy.shard).record.state == ShardState::kRemoved,
                    -Raw(copy.holding.copy));
}

// Takes the best of `copies` that is sound, or else just the best. One alone is not read.
absl::StatusOr<HeldCopy> TakeHome(const Witnesses& witnesses, std::vector<HeldCopy>& copies) {
  std::ranges::sort(copies, {}, [&](const HeldCopy& copy) { return Rank(witnesses, copy); });
  auto best = copies.begin();
  for (auto copy = copies.begin(); copies.size() > 1 && copy != copies.end(); ++copy) {
    const Witness& witness = witnesses.at(copy->shard);
    const absl::Status status = witness.rescue->Verify(witness.binding(), copy->holding.copy);
    if (status.ok()) {
      best = copy;
      break;
    }
    RETURN_IF_ERROR(Is(status, Reason::kDamaged) ? absl::OkStatus() : status);
  }
  HeldCopy home = std::move(*best);
  copies.erase(best);
  return home;
}

// A root drops a marker before the copy is superseded in two cases only. An abandoned archive
// leaves one sealed copy, and a finished restore one released copy.
bool RootEndedIt(const Credentials& root, const std::vector<HeldCopy>& copies) {
  return copies.size() == 1 && copies[0].holding.standing != Standing::kLive &&
         Raw(copies[0].holding.generation) <= Raw(root.newest_migration);
}

absl::StatusOr<Verdict> Judge(const Witnesses& witnesses, Evidence evidence) {
  Verdict verdict{.marker = std::move(evidence.marker)};
  for (HeldCopy& copy : evidence.copies) {
    if (verdict.marker && IsCopyOf(*verdict.marker, copy.holding)) {
      verdict.spares.push_back(std::move(copy));
    } else if (copy.holding.standing != Standing::kSuperseded) {
      verdict.unclaimed.push_back(std::move(copy));
    }
  }
  if (!verdict.spares.empty() && verdict.marker->standing != Standing::kLeaving) {
    ASSIGN_OR_RETURN(verdict.home, TakeHome(witnesses, verdict.spares));
  }
  if (RootEndedIt(witnesses.at("").credentials, verdict.unclaimed)) {
    verdict.spares.push_back(std::move(verdict.unclaimed[0]));
    verdict.unclaimed.clear();
  }
  return verdict;
}

}  // namespace

absl::Status TakeCensus(const Witnesses& witnesses, int64_t limit,
                        absl::FunctionRef<absl::Status(const CensusPage&)> visit) {
  for (Generation after{}; after != kEnd;) {
    CensusPage page{after, kEnd};
    ASSIGN_OR_RETURN(auto evidence, Gather(witnesses, limit, page));
    for (auto& [generation, each] : evidence) {
      ASSIGN_OR_RETURN(page.verdicts.emplace_back(), Judge(witnesses, std::move(each)));
    }
    RETURN_IF_ERROR(visit(page));
    after = page.last;
  }
  return absl::OkStatus();
}

}  // namespace coldshard
