#include "tests/simulation/shared_journal.h"

#include <utility>

namespace coldshard::simulation {
namespace {

class SharedJournal final : public JournalDb {
 public:
  SharedJournal(Chaos& chaos, std::unique_ptr<JournalDb> file)
      : JournalDb(file->id()), chaos_(chaos), file_(std::move(file)) {}

  bool shared() const override { return true; }
  int64_t NowMs() const override { return file_->NowMs(); }
  absl::Status Read(Body body) override { return file_->Read(body); }
  absl::Status Wipe() override { return file_->Wipe(); }

 private:
  absl::Status RunWrite(Body body, Durability durability) override {
    // A dead coordinator is destroyed outside its process, and must not get to leave its seat.
    if (!client_->alive) {
      return absl::UnavailableError("the process is dead");
    }
    RETURN_IF_ERROR(file_->Write(body, durability));
    return chaos_.Strikes(Fault::kUnansweredCommit)
               ? Error(Reason::kBusy, "the journal cannot be reached")
               : absl::OkStatus();
  }

  Chaos& chaos_;
  const Process* const client_ = CurrentProcess();
  const std::unique_ptr<JournalDb> file_;
};

}  // namespace

std::unique_ptr<JournalDb> Share(Chaos& chaos, std::unique_ptr<JournalDb> file) {
  return std::make_unique<SharedJournal>(chaos, std::move(file));
}

}  // namespace coldshard::simulation
