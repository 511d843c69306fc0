// A simulated machine, and the network's way to it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "tests/simulation/chaos.h"

namespace coldshard::simulation {

// Runs one process at a time, whose memory is a `Node`. After a crash it starts another.
template <typename Node>
class Host {
 public:
  using Start = std::function<absl::StatusOr<std::shared_ptr<Node>>()>;

  Host(Chaos& chaos, std::string name, Start start)
      : chaos_(chaos), name_(std::move(name)), start_(std::move(start)) {}

  // Runs `work(node)`, which returns a status or a StatusOr, in the process. UNAVAILABLE if that is
  // down, or dies before the end.
  template <typename Work>
  std::invoke_result_t<Work, Node&> Run(const Work& work) {
    ASSIGN_OR_RETURN(const Life life, Reach());
    const RunningIn running(life.process);
    auto result = work(*life.node);
    if (!life.process->alive) {
      return Down();
    }
    return result;
  }

  // Run, across the network. `work(node, heard)` may also run after this has returned, with `heard`
  // false, so it owns its arguments and then leaves its caller's callbacks alone.
  template <typename Work>
  std::invoke_result_t<Work, Node&, bool> Call(const std::string& method, const Work& work) {
    RETURN_IF_ERROR(Transmit(Fault::kLostRequest));
    const auto serve = [this, method, work](bool heard) {
      return Run([&](Node& node) {
        chaos_.Trace(heard ? method : method + ", late");
        return work(node, heard);
      });
    };
    const bool late = chaos_.Strikes(Fault::kLateCall);
    if (late || chaos_.Strikes(Fault::kRepeatedCall)) {
      chaos_.Later([serve] { serve(false).IgnoreError(); });
    }
    if (late) {
      return absl::DeadlineExceededError("the call timed out");
    }
    auto result = serve(true);
    RETURN_IF_ERROR(Transmit(Fault::kLostReply));
    return result;
  }

  // From inside Call: hands one message of a stream to `caller`.
  absl::Status Deliver(Process* caller, absl::FunctionRef<absl::Status()> receive) {
    RETURN_IF_ERROR(Transmit(Fault::kCutStream));
    const RunningIn running(caller);
    return receive();
  }

  void Stop() { life_ = {}; }

 private:
  struct Life {
    Process* process = nullptr;
    std::shared_ptr<Node> node;  // A dead process's threads keep it until they have unwound.
  };

  absl::Status Down() const { return absl::UnavailableError(name_ + " is down"); }

  absl::StatusOr<Life> Reach() {
    const absl::MutexLock lock(&starting_);
    if (life_.process != nullptr && !life_.process->alive) {
      if (TrueTime() < life_.process->restarts_at) {
        return Down();
      }
      life_ = {};
    }
    if (life_.process == nullptr) {
      life_.process = chaos_.NewProcess(name_);
    }
    if (life_.node == nullptr) {
      const RunningIn running(life_.process);
      ASSIGN_OR_RETURN(life_.node, start_());
    }
    return life_;
  }

  // One message, from or to the current process.
  absl::Status Transmit(Fault loss) {
    if (chaos_.Strikes(Fault::kSlowCall)) {
      absl::SleepFor(chaos_.UpTo(4 * Chaos::kLease));
    }
    chaos_.Dawdle();
    const Process* const process = CurrentProcess();
    return (process != nullptr && !process->alive) || chaos_.Strikes(loss)
               ? absl::UnavailableError("the connection was lost")
               : absl::OkStatus();
  }

  Chaos& chaos_;
  const std::string name_;
  const Start start_;
  absl::Mutex starting_;
  Life life_;
};

}  // namespace coldshard::simulation
