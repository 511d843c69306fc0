// An operation's I/O is recorded once. The files are then rebuilt as a power cut could have left
// them at each moment, and a new process takes over.
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <set>
#include <span>

#include "tests/disk/trial.h"

namespace coldshard {
namespace {

using testing::IsEmpty;

// While a sweep runs, the application adds a message at each of these points.
struct LateMessage {
  const char* point;
  const char* session;
};
constexpr std::array<LateMessage, 3> kLateMessages{
    {{"after Copy", "a"}, {"after Finalize", "live"}, {"during Purge", "live"}}};
constexpr size_t kFirstLateRowid = 1'000'000;

std::string Insertion(size_t late) {
  return fmt::format(R"(BEGIN IMMEDIATE;
      INSERT INTO messages(rowid, id, session, body) VALUES ({0}, 'late{0}', '{1}', 'late');
      INSERT INTO search(rowid, body) VALUES ({0}, 'late'); COMMIT)",
                     kFirstLateRowid + late, kLateMessages.at(late).session);
}

// What had been acknowledged by some moment.
struct Promises {
  size_t late_messages = 0;
  bool operation = false;
};

struct Event {
  Io io;
  Promises before;
  std::string point;  // The last that the protocol had reached.
};

struct Cut {
  Disk::Remains remains;
  Promises promises;
  std::string moment;
};

class PowerCut : public Trial {
 protected:
  // From the start of a process, through the operation, to the closing of its last connection.
  std::vector<Event> Record(const Image& start, bool application_writes) {
    Load(start);
    std::vector<Event> events;
    std::atomic<size_t> late_messages = 0;
    std::atomic<bool> returned = false;
    std::mutex application_mutex;
    std::mutex point_mutex;
    std::string last_point;
    const auto note = [&](const Io& io) {
      const std::lock_guard lock(point_mutex);
      if (io.kind != Io::Kind::kRead) {
        events.push_back({io, {late_messages, returned}, last_point});
      }
      return SQLITE_OK;
    };
    Observe(note);
    Restart();
    hook_ = [&](const std::string& point, const StoreName& /*store*/) {
      const std::lock_guard application_lock(application_mutex);
      const size_t next = late_messages;
      if (application_writes && next < kLateMessages.size() && point == kLateMessages[next].point) {
        app_->Run(Insertion(next));
        ++late_messages;
      }
      const std::lock_guard lock(point_mutex);
      last_point = point;
      return absl::OkStatus();
    };
    EXPECT_OK(operation_.run());
    EXPECT_EQ(late_messages, application_writes ? kLateMessages.size() : 0);
    returned = true;
    note({.kind = Io::Kind::kSync});  // So that one cut comes straight after it has returned.
    CloseAll();
    note({.kind = Io::Kind::kSync});
    StopObserving();
    return events;
  }

  // Applies `events` to `disk`, and cuts just before each sync, when there is most to lose.
  std::vector<Cut> CutsIn(const std::vector<Event>& events, Disk& disk) {
    std::vector<Cut> cuts;
    std::set<std::tuple<Disk::Remains, size_t, bool>> seen;
    for (const auto& [io, before, point] : events) {
      if (io.kind == Io::Kind::kSync) {
        std::vector<Disk::Remains> all = disk.LoseFileByFile();
        all.push_back(disk.Tear(random_));
        for (size_t i = 0; i < all.size(); ++i) {
          if (seen.emplace(all[i], before.late_messages, before.operation).second) {
            cuts.push_back({all[i], before,
                            fmt::format("image {} of {}, since '{}', before a sync of {}", i,
                                        all.size(), point, io.file)});
          }
        }
      }
      disk.Apply(io);
    }
    return cuts;
  }

  audit::Findings RecoverFrom(const Disk& disk, const Cut& cut) {
    Load(disk.ImageOf(cut.remains));
    for (size_t late = 0; late < kLateMessages.size(); ++late) {
      // One that was under way may have been kept.
      if (late < cut.promises.late_messages ||
          app_->Int(fmt::format("SELECT count(*) FROM messages WHERE rowid = {}",
                                kFirstLateRowid + late)) > 0) {
        twin_->Run(Insertion(late));
      }
    }
    Restart();
    return Judge(cut.promises.operation);
  }
};

TEST_P(PowerCut, LosesNothing) {
  Disk disk(prepared_);
  const std::vector<Cut> cuts = CutsIn(Record(prepared_, GetParam().ends_with("Sweep")), disk);
  ForCases(cuts.size(), 8,
           [&](size_t i) { EXPECT_THAT(RecoverFrom(disk, cuts[i]), IsEmpty()) << cuts[i].moment; });
}

// The next process sees commits that were never synced, and acts on them. Then the power goes.
TEST_P(PowerCut, LosesNothingAfterAKillEither) {
  constexpr int kCutsForEachKill = 3;
  const std::vector<Event> events = Record(prepared_, /*application_writes=*/false);
  std::vector<size_t> syncs;
  for (size_t i = 0; i < events.size(); ++i) {
    if (events[i].io.kind == Io::Kind::kSync && !events[i].before.operation) {
      syncs.push_back(i);
    }
  }
  ForCases(syncs.size(), 1, [&](size_t kill) {
    Disk disk(prepared_);
    for (const Event& event : std::span(events).first(syncs[kill])) {
      disk.Apply(event.io);
    }
    const std::vector<Cut> cuts =
        CutsIn(Record(disk.ImageOf(disk.Whole()), /*application_writes=*/false), disk);
    for (int i = 0; i < kCutsForEachKill; ++i) {
      // Mostly early ones: each sync of the new process leaves less of the old one's to lose.
      const Cut& cut = cuts[random_() % (1 + random_() % cuts.size())];
      EXPECT_THAT(RecoverFrom(disk, cut), IsEmpty())
          << "killed since '" << events[syncs[kill]].point << "', then " << cut.moment;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(During, PowerCut, testing::ValuesIn(Trial::Operations()), NameOfTrial);

class BulkWork : public PowerCut {};

TEST_P(BulkWork, HasItsLogRecycledBetweenBatches) {
  const std::vector<Event> events = Record(prepared_, /*application_writes=*/false);
  const auto starts_log = [](const Event& event) {
    return event.io.kind == Io::Kind::kWrite && event.io.file == "root.db-wal" &&
           event.io.offset == 0;
  };
  EXPECT_GE(std::ranges::count_if(events, starts_log), 3);
}

INSTANTIATE_TEST_SUITE_P(During, BulkWork, testing::Values("BulkSweep"), NameOfTrial);

// The test of the test: each of these syncs is taken out of the recording in turn.
class MissingSync : public PowerCut {};

TEST_P(MissingSync, IsCaught) {
  const std::vector<Event> recorded = Record(prepared_, /*application_writes=*/false);
  // Each step, and the point after which some other file has been synced on the strength of it.
  const std::map<std::string, std::string> steps{
      {"Seal", "after Finalize"}, {"Finalize", "before Activate"}, {"Purge", "after Purge"}};
  for (const auto& planted : steps) {
    const std::string& step = planted.first;
    std::vector<Event> events = recorded;
    ASSERT_GT(
        std::erase_if(events,
                      [&](const Event& event) {
                        return event.io.kind == Io::Kind::kSync &&
                               event.io.database() != "journal.db" &&
                               (event.point == "before " + step || event.point == "during " + step);
                      }),
        0);
    Disk disk(prepared_);
    std::vector<Cut> cuts = CutsIn(events, disk);
    std::erase_if(
        cuts, [&](const Cut& cut) { return cut.moment.find(planted.second) == std::string::npos; });
    EXPECT_TRUE(std::any_of(cuts.rbegin(), cuts.rend(), [&](const Cut& cut) {
      return !RecoverFrom(disk, cut).empty();
    })) << step;
  }
}

INSTANTIATE_TEST_SUITE_P(During, MissingSync, testing::Values("FirstArchive"), NameOfTrial);

}  // namespace
}  // namespace coldshard
