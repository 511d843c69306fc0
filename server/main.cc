#include <grpc/grpc.h>
#include <malloc.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "client/cli/console.h"
#include "client/cli/interrupts.h"
#include "client/cli/run.h"
#include "client/cli/verbs.h"
#include "server/service.h"
#include "server/verbs/find_config.h"
#include "server/verbs/verbs.h"
#include "storage/storage_options.h"

namespace coldshard {
namespace {

void TuneAllocator() {
  // A page cache is filled by whichever thread serves a call. With several arenas, the memory that
  // one frees is of no use to the next, and the process grows to several caches' size.
  mallopt(M_ARENA_MAX, 1);
  // SQLite frees many small blocks between large ones, each of which has these bins swept again.
  mallopt(M_MXFAST, 0);
  // A chunk's buffers do not grow the heap, where cached pages would come to lie between them.
  mallopt(M_MMAP_THRESHOLD, 384 * kKiB);
  mallopt(M_TRIM_THRESHOLD, 2 * kMiB);
}

absl::Status Run(const std::vector<std::string>& words, const std::stop_token& stop) {
  std::vector<cli::Verb> verbs = cli::ServiceVerbs();
  verbs.insert(verbs.begin(),
               {DemoVerb(), InitVerb(), MoveJournalVerb(), ServeVerb(), HealthVerb()});
  std::unique_ptr<Service> service;
  const auto connect =
      [&](const cli::GlobalFlags& flags) -> absl::StatusOr<std::shared_ptr<grpc::Channel>> {
    ASSIGN_OR_RETURN(const Config config, FindConfig(flags.config, BuiltInChat::kIfPresent));
    ASSIGN_OR_RETURN(service, Service::ForCommand(config));
    return service->channel();
  };
  return cli::RunCommand(words, verbs, connect, stop);
}

}  // namespace
}  // namespace coldshard

int main(int argc, char** argv) {
  coldshard::TuneAllocator();
#ifdef NDEBUG
  // Debian's Abseil has it on, and every lock, gRPC's included, then takes a process-wide one too.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#endif
  const std::stop_token stop = coldshard::cli::WatchForInterrupts();
  // Never undone. Shutting gRPC down waits up to ten seconds for a poller, if a peer was slow to
  // read.
  grpc_init();
  const absl::Status outcome = coldshard::Run({argv + 1, argv + argc}, stop);
  return coldshard::cli::Conclude(outcome, stop.stop_requested());
}
