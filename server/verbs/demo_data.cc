#include "server/verbs/demo_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <vector>

#include "absl/time/clock.h"

namespace coldshard {
namespace {

constexpr int kDemoSessions = 200;
// One session in this many is still going on.
constexpr int kLiveEvery = 8;
// As many sessions as this write at once, so that their rows share pages, as in a real store.
constexpr int kInterleaved = 4;

constexpr std::array kTopics = {"login page",   "billing export", "search index", "build cache",
                                "upload queue", "rate limiter",   "date parser",  "audit log"};
constexpr std::array kQuestions = {"Why does the {} time out?", "Please add tests for the {}.",
                                   "Can you make the {} faster?", "What changed in the {}?"};
constexpr std::array kAnswers = {"The {} retries without a limit.", "I added a test for the {}.",
                                 "The {} now reads its settings once.",
                                 "A stale lock was blocking the {}."};

struct DemoSession {
  std::string id;
  int messages_left;
};

class ChatWriter {
 public:
  explicit ChatWriter(Database& db) : db_(db) {}

  absl::StatusOr<DemoSession> Start(int number) {
    const bool finished = number % kLiveEvery != 0;
    // A few long sessions hold most of the rows.
    const double size = std::lognormal_distribution(5.5, 1.1)(random_);
    DemoSession session = {fmt::format("chat-{:03}", number),
                           static_cast<int>(std::clamp(size, 6.0, 8000.0))};
    RETURN_IF_ERROR(
        db_.Sql("INSERT INTO chat_sessions(id, title, started_at, ended_at) VALUES (?, ?, ?, ?)",
                session.id, fmt::format("Work on the {}", Pick(kTopics)), now_ms_,
                finished ? std::optional(now_ms_ + 3'600'000) : std::nullopt)
            .Run());
    ++data_.sessions;
    if (finished) {
      ++data_.finished_sessions;
      data_.finished_key = session.id;
    }
    return session;
  }

  // A question, a tool call and an answer.
  absl::Status WriteTurn(DemoSession& session) {
    session.messages_left -= 3;
    RETURN_IF_ERROR(Add(session, "user", Sentence(kQuestions), std::nullopt));
    RETURN_IF_ERROR(Add(session, "tool", "(ran the tests)", ToolOutput()));
    return Add(session, "assistant", Sentence(kAnswers), std::nullopt);
  }

  const DemoData& data() const { return data_; }

 private:
  template <typename Choices>
  const char* Pick(const Choices& choices) {
    return choices[random_() % choices.size()];
  }

  template <typename Choices>
  std::string Sentence(const Choices& patterns) {
    const char* topic = Pick(kTopics);
    return fmt::format(fmt::runtime(Pick(patterns)), topic);
  }

  std::string ToolOutput() {
    std::string lines;
    for (uint64_t left = 1 + random_() % 30; left > 0; --left) {
      lines +=
          fmt::format(R"({}: case {} passed in {} ms\n)", Pick(kTopics), left, random_() % 900);
    }
    return fmt::format(R"({{"exit_code":0,"output":"{}"}})", lines);
  }

  absl::Status Add(const DemoSession& session, std::string_view role, std::string_view content,
                   const std::optional<std::string>& metadata) {
    ++data_.messages;
    now_ms_ += static_cast<int64_t>(random_() % 2000);
    return db_
        .Sql(
            "INSERT INTO chat_messages(id, session_id, role, content, metadata, created_at) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            fmt::format("{:016x}", random_()), session.id, role, content, metadata, now_ms_)
        .Run();
  }

  Database& db_;
  std::mt19937_64 random_;
  int64_t now_ms_ = absl::ToUnixMillis(absl::Now() - absl::Hours(30 * 24));
  DemoData data_;
};

absl::Status WriteSessions(ChatWriter& writer, const std::stop_token& stop) {
  std::vector<DemoSession> running;
  for (int started = 0; started < kDemoSessions || !running.empty();) {
    if (stop.stop_requested()) {
      return absl::CancelledError();
    }
    if (started < kDemoSessions && running.size() < kInterleaved) {
      ASSIGN_OR_RETURN(running.emplace_back(), writer.Start(++started));
    }
    for (DemoSession& session : running) {
      RETURN_IF_ERROR(writer.WriteTurn(session));
    }
    std::erase_if(running, [](const DemoSession& session) { return session.messages_left <= 0; });
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<DemoData> WriteDemoData(Database& db, const std::stop_token& stop) {
  ChatWriter writer(db);
  RETURN_IF_ERROR(db.Write(Durability::kRedoable, [&] { return WriteSessions(writer, stop); }));
  return writer.data();
}

}  // namespace coldshard
