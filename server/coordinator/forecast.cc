#include "server/coordinator/forecast.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "server/coordinator/placement.h"
#include "server/coordinator/tick_budget.h"
#include "storage/journal/backlog.h"

namespace coldshard {
namespace {

// Visits, a page at a time, the sessions that may move. Tells `job` of those that may not.
absl::Status SurveyAll(Project& project, Job& job,
                       absl::FunctionRef<void(std::vector<Candidate>&)> visit) {
  SurveyRequest request{.finished_by_ms = EligibleByMs(project),
                        .limit = project.sweep_options().survey_sessions};
  do {
    RETURN_IF_ERROR(job.CheckCancelled());
    ASSIGN_OR_RETURN(const Binding binding, project.binding());
    ASSIGN_OR_RETURN(SurveyPage page, project.root().Survey(binding, request));
    ASSIGN_OR_RETURN(std::vector<Candidate> candidates,
                     KeepSweepable(project, std::move(page.candidates), request.finished_by_ms));
    std::erase_if(candidates, [&](const Candidate& candidate) {
      if (!candidate.blocked.ok()) {
        job.Blocked(candidate.key, candidate.rows, candidate.blocked);
      }
      return !candidate.blocked.ok();
    });
    visit(candidates);
    request.after = std::move(page.next);
  } while (!request.after.empty());
  return absl::OkStatus();
}

// As TopCandidates. The sort is stable, and a survey goes in key order.
void SortByPriority(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return std::tuple(-candidate.rows, candidate.finished_at_ms);
  });
}

}  // namespace

int64_t EligibleByMs(const Project& project) {
  return project.journal().NowMs() - absl::ToInt64Milliseconds(project.sweep_options().grace);
}

absl::StatusOr<std::vector<Candidate>> KeepSweepable(Project& project,
                                                     std::vector<Candidate> candidates,
                                                     int64_t finished_by_ms) {
  return project.journal().Get([&](JournalTxn& db) {
    return KeepSweepable(db, project.name(), std::move(candidates), finished_by_ms);
  });
}

absl::Status ForecastAll(Project& project, Job& job) {
  return SurveyAll(project, job, [&](std::vector<Candidate>& page) {
    SortByPriority(page);
    for (const Candidate& candidate : page) {
      job.WouldMove(candidate.key, candidate.rows);
    }
  });
}

absl::Status DryRun(Project& project, Job& job, bool until_drained) {
  SweepOptions options = project.sweep_options();
  ASSIGN_OR_RETURN(const StoreInfo root, project.Describe(""));
  RETURN_IF_ERROR(project.CheckUnfrozen());
  RETURN_IF_ERROR(FindShardWithRoom(project).status());
  if (until_drained && options.target_root_bytes == 0) {
    return ForecastAll(project, job);
  }
  if (until_drained) {
    options.row_budget = options.session_ceiling = INT64_MAX;
  }
  int64_t row_bytes = 0;
  if (options.target_root_bytes > 0) {
    ASSIGN_OR_RETURN(const Binding binding, project.binding());
    ASSIGN_OR_RETURN(const Checkup checkup, project.root().Check(binding));
    row_bytes = checkup.bytes_per_row;
  }
  Backlog backlog;
  std::vector<Candidate> best;
  RETURN_IF_ERROR(SurveyAll(project, job, [&](std::vector<Candidate>& page) {
    for (Candidate& candidate : page) {
      backlog = {backlog.sessions + 1, backlog.rows + candidate.rows};
      best.push_back(std::move(candidate));
    }
    SortByPriority(best);
    best.resize(std::min(best.size(), static_cast<size_t>(options.session_ceiling) + 1));
  }));
  TickBudget spent(options);
  std::string_view limit;
  for (const Candidate& candidate : best) {
    const bool under_target =
        root.space.live_bytes - spent.rows() * row_bytes < options.target_root_bytes;
    limit = under_target ? "target size" : spent.LimitOn(candidate.rows);
    if (!limit.empty()) {
      break;
    }
    spent.Charge(candidate.rows);
    job.WouldMove(candidate.key, candidate.rows);
    backlog = {backlog.sessions - 1, backlog.rows - candidate.rows};
  }
  job.EndWith(backlog, std::string(limit));
  return absl::OkStatus();
}

}  // namespace coldshard
