// An operation is run once for each I/O that it makes, and that I/O fails. The disk then heals, and
// the same process carries on.
#include <fmt/core.h>

#include "tests/disk/trial.h"

namespace coldshard {
namespace {

int ErrorFor(const Io& io) {
  switch (io.kind) {
    case Io::Kind::kOpen:
      return SQLITE_CANTOPEN;
    case Io::Kind::kRead:
      return SQLITE_IOERR_READ;
    case Io::Kind::kWrite:
      return SQLITE_IOERR_WRITE;
    case Io::Kind::kTruncate:
      return SQLITE_IOERR_TRUNCATE;
    case Io::Kind::kSync:
      return SQLITE_IOERR_FSYNC;
    case Io::Kind::kDelete:
      return SQLITE_IOERR_DELETE;
    case Io::Kind::kLockCheckpoints:
    case Io::Kind::kUnmap:
      break;
  }
  return SQLITE_OK;
}

class IoError : public Trial {
 protected:
  struct Fault {
    std::function<int(const Io&)> error;  // OK for an I/O that it cannot strike.
    bool lasts = false;                   // It goes on to strike all of that database's I/O.
    absl::Duration pause;                 // How long the operation may then be put off.
    std::function<void(const absl::Status& outcome)> check = [](const absl::Status&) {};
  };

  void StrikeEachIo(const Fault& fault) {
    size_t count = 0;
    std::string struck;
    std::string first;
    const auto run = [&](size_t nth) {
      Load(prepared_);
      Restart();
      count = 0;
      struck.clear();
      Observe([&](const Io& io) {
        const int error = fault.error(io);
        if (error != SQLITE_OK && count++ == nth) {
          struck = io.database();
          first = fmt::format("error {} at {} of {}", error, io.offset, io.file);
          return error;
        }
        return fault.lasts && io.database() == struck ? error : SQLITE_OK;
      });
      absl::Status outcome = operation_.run();
      StopObserving();
      return outcome;
    };
    ASSERT_OK(run(SIZE_MAX));
    ForCases(count, 3, [&](size_t nth) {
      absl::Status outcome = run(nth);
      // Threads make the count vary a little.
      while (struck.empty()) {
        nth = count - 1;
        outcome = run(nth);
      }
      SCOPED_TRACE(fmt::format("I/O {}, {}, gave: {}", nth, first, outcome.ToString()));
      // Bytes that cannot be had for the moment are no reason to condemn a copy or an index.
      EXPECT_FALSE(Is(outcome, Reason::kDamaged));
      fault.check(outcome);
      AdvanceClock(fault.pause);
      EXPECT_THAT(Judge(outcome.ok()), testing::IsEmpty());
      for (const auto& [shard, file] : shard_files_) {
        if (!project().binding(shard)->store_id.empty()) {
          EXPECT_THAT(OpenShard(shard).Rows("SELECT damage FROM search_indexes WHERE damage <> ''"),
                      testing::IsEmpty());
        }
      }
    });
  }
};

TEST_P(IoError, ThatPassesLosesNothing) { StrikeEachIo({ErrorFor}); }

TEST_P(IoError, ThatLastsLosesNothing) {
  StrikeEachIo({ErrorFor, /*lasts=*/true, moves_.cooldown});
}

TEST_P(IoError, AFullDiskIsNamedAndLosesNothing) {
  StrikeEachIo(
      {[](const Io& io) { return io.kind == Io::Kind::kWrite ? SQLITE_FULL : SQLITE_OK; },
       /*lasts=*/true, absl::ZeroDuration(),
       [&](const absl::Status& outcome) {
         EXPECT_TRUE(outcome.ok() || Is(outcome, Reason::kDiskFull));
         EXPECT_EQ(
             Application(site().journal).Int("SELECT count(*) FROM migrations WHERE attempts > 0"),
             0);
       }});
}

INSTANTIATE_TEST_SUITE_P(During, IoError, testing::ValuesIn(Trial::Operations()), NameOfTrial);

}  // namespace
}  // namespace coldshard
