#include "server/coordinator/seat.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/text.h"
#include "server/log.h"

namespace coldshard {
namespace {

std::string SeatName(const std::filesystem::path& data_dir) {
  return fmt::format("{}:{}", HostName(), Printable(data_dir.native()));
}

}  // namespace

std::string Seat::OwnerName(const JournalDb& journal, const std::filesystem::path& data_dir) {
  return fmt::format("{}:{}", journal.shared() ? SeatName(data_dir) : HostName(), getpid());
}

absl::StatusOr<std::unique_ptr<Seat>> Seat::Take(Context& context,
                                                 const std::filesystem::path& data_dir,
                                                 bool has_stores,
                                                 std::function<absl::Status()> on_beat) {
  std::unique_ptr<Seat> seat(new Seat(context, {SeatName(data_dir), has_stores}));
  if (!context.journal.shared()) {
    RETURN_IF_ERROR(context.migrations.ReleaseEveryLease());
    return seat;
  }
  RETURN_IF_ERROR(seat->Renew());
  // Should two hosts have one name, this costs the other some work, which its epochs make safe.
  RETURN_IF_ERROR(context.migrations.ReleaseEveryLease(seat->record_.name + ':'));
  seat->thread_ = std::thread(&Seat::BeatUntilStopped, seat.get(), std::move(on_beat));
  return seat;
}

Seat::~Seat() {
  if (thread_.joinable()) {
    stop_.Notify();
    thread_.join();
    // Otherwise it runs out.
    context_.journal.Write([&](JournalTxn& db) { return LeaveSeat(db, record_.name); })
        .IgnoreError();
  }
}

absl::Status Seat::Renew() {
  return context_.journal.Write(
      [&](JournalTxn& db) {
        const int64_t now_ms = context_.journal.NowMs();
        record_.until_ms = now_ms + absl::ToInt64Milliseconds(context_.options.lease);
        return TakeSeat(db, record_, now_ms);
      },
      Durability::kRedoable);
}

void Seat::BeatUntilStopped(const std::function<absl::Status()>& on_beat) {
  while (!stop_.WaitForNotificationWithTimeout(context_.options.lease / 3)) {
    absl::Status status = Renew();
    if (status = status.ok() ? on_beat() : status; !status.ok()) {
      Log(LogLevel::kWarning, "heartbeat_failed", {{"error", MessageOf(status)}});
    }
  }
}

}  // namespace coldshard
