// What the stores together say of each generation, and what follows from that. The root decides
// which generation of a session counts, and any complete copy with its hash will do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/rescue/muster.h"

namespace coldshard {

struct HeldCopy {
  std::string shard;
  Holding holding;
};

struct Verdict {
  std::optional<Holding> marker;
  // Set if the session stays archived. Otherwise its marker goes.
  std::optional<HeldCopy> home;
  // Their rows are in `home`, or in the root.
  std::vector<HeldCopy> spares;
  // The root should know these, and does not: it is older than they are, and may lack their rows.
  std::vector<HeldCopy> unclaimed;

  // The rows that the root counts on a copy for, where there is none.
  int64_t lost_rows() const {
    return marker && marker->standing == Standing::kArchived && !home
               ? marker->stats.rows - marker->rows_in_root
               : 0;
  }
};

// A verdict for each generation in (after, last] that any store has.
struct CensusPage {
  Generation after{};
  Generation last{};
  std::vector<Verdict> verdicts;
};

// The pages follow one another and cover every generation. Each has at most `limit` of any one
// store's. Changes nothing.
absl::Status TakeCensus(const Witnesses& witnesses, int64_t limit,
                        absl::FunctionRef<absl::Status(const CensusPage&)> visit);

}  // namespace coldshard
