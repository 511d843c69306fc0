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

std::string Insertion(size_t late) {
  return fmt::format(R"(BEGIN IMMEDIATE;
      INSERT INTO messages(rowid, id, session, body) VALUES ({0}, 'late{0}', '{1}', 'late');
      INSERT INTO search(rowid, body) VALUES ({0}, 'late'); COMMIT)",
                     1000 + late, kLateMessages.at(late).session);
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
  Image image;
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

  // Cuts just before each sync, when there is most to lose.
  std::vector<Cut> CutsIn(const std::vector<Event>& events, Disk disk) {
    std::vector<Cut> cuts;
    std::set<std::tuple<size_t, size_t, bool>> seen;
    for (const Event& event : events) {
      if (event.io.kind == Io::Kind::kSync) {
        std::vector<Image> images = disk.LoseFileByFile();
        images.push_back(disk.Tear(random_));
        for (size_t i = 0; i < images.size(); ++i) {
          if (seen.emplace(Fingerprint(images[i]), event.before.late_messages,
                           event.before.operation)
                  .second) {
            cuts.push_back({std::move(images[i]), event.before,
                            fmt::format("image {} of {}, since '{}', before a sync of {}", i,
                                        images.size(), event.point, event.io.file)});
          }
        }
      }
      disk.Apply(event.io);
    }
    return cuts;
  }

  audit::Findings RecoverFrom(const Cut& cut) {
    Load(cut.image);
    for (size_t late = 0; late < kLateMessages.size(); ++late) {
      // One that was under way may have been kept.
      if (late < cut.promises.late_messages ||
          app_->Int(fmt::format("SELECT count(*) FROM messages WHERE rowid = {}", 1000 + late)) >
              0) {
        twin_->Run(Insertion(late));
      }
    }
    Restart();
    return Judge(cut.promises.operation);
  }

 private:
  static size_t Fingerprint(const Image& image) {
    size_t hash = 0;
    for (const auto& [name, bytes] : image) {
      hash = (hash * 31 + std::hash<std::string>()(name)) * 31 + std::hash<std::string>()(bytes);
    }
    return hash;
  }
};

TEST_P(PowerCut, LosesNothing) {
  const std::vector<Cut> cuts = CutsIn(Record(prepared_, GetParam() == "Sweep"), Disk(prepared_));
  ForCases(cuts.size(), 10,
           [&](size_t i) { EXPECT_THAT(RecoverFrom(cuts[i]), IsEmpty()) << cuts[i].moment; });
}

// The next process sees commits that were never synced, and acts on them. Then the power goes.
TEST_P(PowerCut, LosesNothingAfterAKillEither) {
  constexpr int kCutsForEachKill = 4;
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
    const std::vector<Cut> cuts = CutsIn(Record(disk.Whole(), /*application_writes=*/false), disk);
    for (int i = 0; i < kCutsForEachKill; ++i) {
      // Mostly early ones: each sync of the new process leaves less of the old one's to lose.
      const Cut& cut = cuts[random_() % (1 + random_() % cuts.size())];
      EXPECT_THAT(RecoverFrom(cut), IsEmpty())
          << "killed since '" << events[syncs[kill]].point << "', then " << cut.moment;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(During, PowerCut, testing::ValuesIn(Trial::Operations()), NameOfTrial);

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
    std::vector<Cut> cuts = CutsIn(events, Disk(prepared_));
    std::erase_if(
        cuts, [&](const Cut& cut) { return cut.moment.find(planted.second) == std::string::npos; });
    EXPECT_TRUE(std::any_of(cuts.rbegin(), cuts.rend(), [&](const Cut& cut) {
      return !RecoverFrom(cut).empty();
    })) << step;
  }
}

INSTANTIATE_TEST_SUITE_P(During, MissingSync, testing::Values("FirstArchive"), NameOfTrial);

}  // namespace
}  // namespace coldshard
