#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/upkeep/collect.h"
#include "server/upkeep/erase.h"
#include "storage/root/root_upkeep.h"
#include "storage/shard/shard_upkeep.h"
#include "tests/support/cluster.h"

namespace coldshard {

// Session "a" starts out archived, on shard "one".
class Upkeep : public Cluster {
 protected:
  void SetUp() override {
    GivenDefaultRoot();
    messages_ = Read("a", "messages").value();
    ASSERT_OK(Archive("a"));
  }

  Estate estate() {
    return {std::shared_ptr<Project>(std::shared_ptr<void>(), &project()),
            MakeRootUpkeep(root_file_),
            [this](const std::string& shard) -> absl::StatusOr<std::shared_ptr<ShardUpkeep>> {
              return MakeShardUpkeep(shard_files_.at(shard), indexes_.at(shard));
            }};
  }

  absl::StatusOr<CollectReport> Gc() {
    Job job = NewJob();
    return Collect(estate(), job, {});
  }

  absl::StatusOr<Erasure> EraseA() {
    Job job = NewJob();
    return Erase(estate(), job, Key("a"));
  }

  void PassGrace() { AdvanceClock(upkeep_.gc.grace + absl::Minutes(1)); }
  void DeleteA() { app_->Run("DELETE FROM sessions WHERE id = 'a'"); }
  void PutBackA() { app_->Run("INSERT INTO sessions VALUES ('a', 'A', 1)"); }
  int64_t CopiesOn(const std::string& shard) {
    return OpenShard(shard).Int("SELECT count(*) FROM copies");
  }

  void ExpectGone() {
    EXPECT_EQ(CopiesOn("one"), 0);
    EXPECT_EQ(OpenShard("one").Int("SELECT count(*) FROM chunks"), 0);
    twin_->Run(
        "DELETE FROM sessions WHERE id = 'a'; INSERT INTO search(search) VALUES ('rebuild')");
    ExpectNothingLost();
  }

  std::vector<std::string> messages_;
};

}  // namespace coldshard
