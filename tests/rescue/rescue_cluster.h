// The in-process cluster, with disasters and the ways out of them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "server/rescue/recover.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/erase.h"
#include "tests/support/cluster.h"

namespace coldshard {

class RescueCluster : public Cluster {
 protected:
  void SetUp() override;

  // Its stores reach the hook at "before Adopt", "after Settle" and so on.
  Grounds grounds();
  Estate estate();

  // Adds the sessions that it reports to `reported_`.
  absl::StatusOr<RecoverReport> RecoverNow(const RecoverRequest& request = {});
  absl::StatusOr<CollectReport> Gc();
  absl::StatusOr<Erasure> EraseNow(const std::string& key);
  void PassGrace() { AdvanceClock(upkeep_.gc.grace + absl::Minutes(1)); }

  // `name` is "root", "journal", "one" or "two". Each of the last two restarts the cluster.
  std::filesystem::path FileOf(const std::string& name) const { return folder_ / (name + ".db"); }
  std::filesystem::path Save(const std::string& name);
  void PutBack(const std::filesystem::path& saved, const std::string& name);
  void Lose(const std::string& name);

  // Recovers, and expects that nothing was in doubt and that the sessions read as they did.
  void ExpectRecovery();
  // Sweeps and collects, and then as ExpectNothingLost.
  void ExpectAllComesBack();

  std::vector<std::string> messages_;  // Of session "a".
  std::vector<std::string> reported_;
};

}  // namespace coldshard
