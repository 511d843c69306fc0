// One operation on a small cluster, to be run over and over with the disk misbehaving.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "tests/disk/disk.h"
#include "tests/disk/shim.h"
#include "tests/rescue/rescue_cluster.h"

namespace coldshard {

// The parameter names the operation.
class Trial : protected Shim,
              public RescueCluster,
              public testing::WithParamInterface<std::string> {
 public:
  static std::vector<std::string> Operations();

 protected:
  struct Operation {
    std::function<void()> prepare;
    std::function<absl::Status()> run;  // Can be repeated.
    std::function<bool()> is_done;
    bool starts_safe = true;  // If not, the files agree only once it is done.
    bool is_slow = false;
  };

  void SetUp() override;

  // Closes every connection, and puts `image` in place of the files. Restart comes next.
  void Load(const Image& image);
  void CloseAll();

  // Audits the files as the fault left them. Then runs the operation again, lets everything settle
  // and restores every session, with an audit after each. If the operation had returned OK
  // (`acknowledged`), it must be done already.
  audit::Findings Judge(bool acknowledged);

  // Calls `check` with numbers below `cases` until it fails the test: with `quick_cases` times
  // $COLDSHARD_TEST_EFFORT of them, spread over the range. A slow operation gets an eighth.
  void ForCases(size_t cases, size_t quick_cases, const std::function<void(size_t)>& check);

  Operation operation_;
  Image prepared_;
  std::mt19937 random_{1};

 private:
  Operation Define(const std::string& name);
  void GrowSessions();
  void Interrupt(const std::string& point, const std::function<absl::Status()>& move);
  bool IsArchived(const std::string& key);
  int64_t CopiesOn(const std::string& shard);
};

inline std::string NameOfTrial(const testing::TestParamInfo<std::string>& trial) {
  return trial.param;
}

}  // namespace coldshard
