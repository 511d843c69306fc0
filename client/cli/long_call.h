// The admin calls that stream their progress, such as sweep and verify.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/context.h"
#include "client/cli/progress_bar.h"

namespace coldshard::cli {

// Prints sessions as they are reported. Plain output shows only the first few for each reason, so
// that a thousand of one kind do not hide one of another.
class SessionReports {
 public:
  explicit SessionReports(const Console& console) : console_(console) {}

  absl::Status Add(const v1::SessionReport& report);

  // Says how many were left out.
  absl::Status Finish() const;

 private:
  const Console& console_;
  std::map<std::string, int64_t> counts_;  // By reason; "" for sessions that would move.
};

// Makes the call, showing its progress and its reports, and returns the message with its summary.
template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> StreamLongCall(Context& context,
                                        std::unique_ptr<grpc::ClientReader<Response>> (
                                            Stub::*method)(grpc::ClientContext*, const Request&),
                                        const Request& request) {
  ASSIGN_OR_RETURN(const auto stub, context.NewStub<Stub>());
  Call call(context.stop());
  call.SayWhy(context.flags().reason);
  const auto reader = (*stub.*method)(call.context(), request);
  ProgressBar bar;
  SessionReports reports(context.console());
  Response last;
  for (Response response; reader->Read(&response);) {
    const v1::Update& update = response.update();
    if (update.has_progress()) {
      const v1::Progress& progress = update.progress();
      bar.Update(
          {.done = progress.rows(), .total = progress.total_rows(), .bytes = progress.bytes()});
    } else if (update.has_session()) {
      bar.Clear();
      RETURN_IF_ERROR(reports.Add(update.session()));
    } else if (update.has_summary()) {
      last = response;
    }
  }
  bar.Clear();
  RETURN_IF_ERROR(reports.Finish());
  RETURN_IF_ERROR(call.Outcome(reader->Finish()));
  return last;
}

// StreamLongCall, for just the summary.
template <typename Method, typename Request>
absl::StatusOr<v1::Summary> RunLongCall(Context& context, Method method, const Request& request) {
  ASSIGN_OR_RETURN(const auto last, StreamLongCall(context, method, request));
  return last.update().summary();
}

// Such as "Archived 2 sessions: 10 rows, 1.0 KiB (300 B compressed) in 5 ms."
std::string DescribeWork(std::string_view past_tense, const v1::Summary& summary);

// Shows the summary of moves that the user asked for by name, where any session that stayed is a
// failure. `if_idle` is what to say when there was nothing to move.
absl::Status ConcludeMoves(const Console& console, const v1::Summary& summary,
                           std::string_view past_tense, std::string_view if_idle);

// Shows the summary of a check of copies, where any that failed it is a failure.
absl::Status ConcludeChecks(const Console& console, const v1::Summary& summary,
                            std::string_view past_tense);

}  // namespace coldshard::cli
