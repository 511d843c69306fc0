// A coordinator's place among those that use its journal.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/synchronization/notification.h"
#include "server/coordinator/context.h"
#include "storage/journal/seats.h"

namespace coldshard {

// A seat is named for a host and a data directory, whose lock lets one process have it at a time.
class Seat {
 public:
  // The name under which this process holds leases.
  static std::string OwnerName(const JournalDb& journal, const std::filesystem::path& data_dir);

  // Frees the leases of whoever had the seat before. In a shared journal, also keeps the seat until
  // this is destroyed, and calls `on_beat` every so often. ALREADY_EXISTS: see TakeSeat.
  static absl::StatusOr<std::unique_ptr<Seat>> Take(Context& context,
                                                    const std::filesystem::path& data_dir,
                                                    bool has_stores,
                                                    std::function<absl::Status()> on_beat);

  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat();

 private:
  Seat(Context& context, SeatRecord record) : context_(context), record_(std::move(record)) {}

  absl::Status Renew();
  void BeatUntilStopped(const std::function<absl::Status()>& on_beat);

  Context& context_;
  SeatRecord record_;
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace coldshard
