#include <fmt/core.h>

#include "base/user_file.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/progress_bar.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/rescue.grpc.pb.h"

namespace coldshard::cli {
namespace {

// Writes the files of a backup as they arrive, and last a list of them that `sha256sum` can check.
class BackupWriter {
 public:
  explicit BackupWriter(NewFolder& folder) : folder_(folder) {}

  absl::Status Take(const v1::BackupResponse& piece) {
    if (file_ == nullptr) {
      ASSIGN_OR_RETURN(file_, folder_.AddFile(piece.path()));
    }
    RETURN_IF_ERROR(file_->Append(piece.data()));
    bytes_ += std::ssize(piece.data());
    if (piece.sha256().empty()) {
      return absl::OkStatus();
    }
    ++files_;
    sums_ += fmt::format("{}  {}\n", piece.sha256(), piece.path());
    return std::exchange(file_, nullptr)->Commit();
  }

  absl::Status Commit() {
    ASSIGN_OR_RETURN(const auto list, folder_.AddFile("SHA256SUMS"));
    RETURN_IF_ERROR(list->Append(sums_));
    RETURN_IF_ERROR(list->Commit());
    return folder_.Commit();
  }

  int64_t files() const { return files_; }
  int64_t bytes() const { return bytes_; }

 private:
  NewFolder& folder_;
  std::unique_ptr<NewFile> file_;
  std::string sums_;
  int64_t files_ = 0;
  int64_t bytes_ = 0;
};

absl::Status TakeBackup(Context& context, const std::string& out) {
  if (!context.flags().project.empty()) {
    return Error(Reason::kBadRequest, "a backup has every project, because they share the journal",
                 "leave out --project");
  }
  ASSIGN_OR_RETURN(const auto folder, NewFolder::Create(out));
  ASSIGN_OR_RETURN(const auto stub, context.NewStub<v1::RescueService::Stub>());
  Call call(context.stop());
  const auto reader = stub->Backup(call.context(), {});
  BackupWriter writer(*folder);
  ProgressBar bar;
  for (v1::BackupResponse piece; reader->Read(&piece);) {
    RETURN_IF_ERROR(writer.Take(piece));
    bar.Update({.done = writer.bytes(), .in_bytes = true});
  }
  RETURN_IF_ERROR(call.Outcome(reader->Finish()));
  RETURN_IF_ERROR(writer.Commit());
  bar.Clear();
  if (context.console().json()) {
    return Console::Emit(
        fmt::format(R"({{"files":{},"total_bytes":{}}})", writer.files(), writer.bytes()));
  }
  return context.console().Say(
      {fmt::format("Wrote {}: {}, {}.", out, FormatCount(writer.files(), "database"),
                   FormatBytes(writer.bytes()))});
}

}  // namespace

Verb BackupVerb() {
  auto out = std::make_shared<std::string>();
  return {
      "backup",
      "Copy the journal, roots and shards while they are in use",
      {{.usage = "--out FOLDER", .target = out.get(), .help = "Must not exist", .required = true}},
      [out](Context& context) { return TakeBackup(context, *out); }};
}

}  // namespace coldshard::cli
