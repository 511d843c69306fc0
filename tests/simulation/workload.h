// The application: it writes to the root, directly and through the API. The twin gets each write
// that the root acknowledged.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "storage/sql/database.h"
#include "tests/simulation/world.h"

namespace coldshard::simulation {

inline SessionKey Key(std::string_view session) { return {Value::Text(session)}; }

inline constexpr const char* kSessionOfPart =
    "(SELECT session FROM messages m WHERE m.id = message)";

class Workload {
 public:
  // Creates the root and the twin.
  explicit Workload(World& world);

  // One write.
  void Act();

  // Whether it also does what fences cannot stop, such as dropping them. Rows that then reach an
  // archived session have no defined place in its order.
  bool meddles() const { return meddles_; }

  // Any that has ever existed.
  std::string AnySession();
  // Those that the twin has.
  std::vector<std::string> Sessions();
  // The finished sessions that have rows in the root.
  std::vector<std::string> Unswept();

  // From now on the session may be gone at any moment, so nothing is expected of it.
  void Doom(const std::string& session) { doomed_.insert(session); }
  const std::set<std::string>& doomed() const { return doomed_; }
  void NoteErased(const std::string& session);

  const audit::Twin& twin() const { return expected_; }
  Database& twin_db() { return *twin_; }

 private:
  std::string NewId(char kind);
  std::string AnyId(const std::string& table);
  std::string AnyValue();
  std::string AnyWrite();
  void Write(const std::string& sql);
  void WriteBlob();
  void WriteThroughApi();
  void Meddle();

  World& world_;
  Chaos& chaos_;
  const bool meddles_;
  const audit::Twin expected_;
  std::unique_ptr<Database> twin_;
  std::unique_ptr<Database> root_;
  std::vector<std::string> sessions_;
  std::set<std::string> doomed_;
  int64_t last_id_ = 0;
};

}  // namespace coldshard::simulation
