// The attempts of one call, under ClientOptions.
#pragma once

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/client.h"

namespace coldshard {

class Retries {
 public:
  // `options` must outlive it.
  Retries(const ClientOptions& options, absl::Duration timeout);

  absl::Time deadline() const { return deadline_; }

  void NoteProgress() { failures_ = 0; }

  // Waits and returns true if `outcome` is worth another attempt.
  bool BackOff(const absl::Status& outcome);

 private:
  const ClientOptions& options_;
  absl::Time deadline_;
  absl::Duration backoff_;
  int failures_ = 0;
};

}  // namespace coldshard
