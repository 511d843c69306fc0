// Durable one-row commits a second, by many writers at once on a chat_db.py database.
//
//   writers_bench WRITERS SECONDS SESSION api ADDRESS
//   writers_bench WRITERS SECONDS SESSION sqlite FILE
//
// feature_calls.py runs it. It is not in Python, whose own cost would hide the difference.
#include <sqlite3.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/text.h"
#include "client/client.h"

namespace coldshard {
namespace {

constexpr const char* kContent = "A fragment of a reply, as a model streams it.";

// Commits one message, with this id. Returns why it could not, or nothing.
using Writer = std::function<std::string(const std::string& id)>;

Writer ThroughApi(const Client& client, const std::string& session) {
  return [client, key = KeyOf({session})](const std::string& id) {
    v1::Mutation insert;
    insert.set_operation(v1::OPERATION_INSERT);
    insert.set_table("chat_messages");
    auto& values = *insert.mutable_values();
    values["id"] = TextValue(id);
    values["role"] = TextValue("assistant");
    values["content"] = TextValue(kContent);
    values["created_at"] = IntegerValue(1);
    return std::string(client.Write(key, {insert}, id).status().message());
  };
}

Writer Directly(const std::string& file, const std::string& session) {
  constexpr int kBusyTimeoutMs = 60'000;
  sqlite3* handle = nullptr;
  sqlite3_open_v2(file.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  const std::shared_ptr<sqlite3> db(handle, sqlite3_close_v2);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  sqlite3_exec(handle, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON", nullptr, nullptr,
               nullptr);
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(handle,
                     R"(INSERT INTO chat_messages(id, session_id, role, content, created_at)
                        VALUES (?, ?, 'assistant', ?, 1))",
                     -1, &statement, nullptr);
  const std::shared_ptr<sqlite3_stmt> insert(statement, sqlite3_finalize);
  return [db, insert, session](const std::string& id) {
    sqlite3_bind_text(insert.get(), 1, id.c_str(), -1, SQLITE_STATIC);
    sqlite3_bind_text(insert.get(), 2, session.c_str(), -1, SQLITE_STATIC);
    sqlite3_bind_text(insert.get(), 3, kContent, -1, SQLITE_STATIC);
    const bool done = sqlite3_step(insert.get()) == SQLITE_DONE;
    std::string failure = done ? "" : sqlite3_errmsg(db.get());
    sqlite3_reset(insert.get());
    return failure;
  };
}

int Race(const std::vector<Writer>& writers, std::chrono::duration<double> time) {
  using Clock = std::chrono::steady_clock;
  std::atomic<int64_t> commits = 0;
  std::atomic<bool> failed = false;
  const Clock::time_point end = Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
  std::vector<std::jthread> threads;
  threads.reserve(writers.size());
  for (const Writer& writer : writers) {
    threads.emplace_back([&, write = &writer] {
      for (bool in_time = true; in_time && !failed;) {
        if (const std::string failure = (*write)(RandomId()); !failure.empty()) {
          std::cerr << failure << '\n';
          failed = true;
        }
        in_time = Clock::now() < end;
        commits += in_time ? 1 : 0;
      }
    });
  }
  threads.clear();
  std::cout << static_cast<double>(commits) / time.count() << '\n';
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace coldshard

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 5) {
    std::cerr << "usage: writers_bench WRITERS SECONDS SESSION (api ADDRESS | sqlite FILE)\n";
    return 2;
  }
  std::vector<coldshard::Writer> writers;
  if (words[3] == "api") {
    const coldshard::Client client(coldshard::Connect(words[4]));
    writers.assign(std::stoi(words[0]), coldshard::ThroughApi(client, words[2]));
  }
  while (std::ssize(writers) < std::stoi(words[0])) {
    writers.push_back(coldshard::Directly(words[4], words[2]));
  }
  return coldshard::Race(writers, std::chrono::duration<double>(std::stod(words[1])));
}
