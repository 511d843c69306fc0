#include "server/auth/certificates.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "base/files.h"
#include "base/status.h"
#include "client/call.h"
#include "client/tls.h"
#include "server/log.h"

namespace coldshard {
namespace {

// gRPC reloads only from files, and once it has read a bad one it fails every handshake. So it is
// given files of ours that hold what has been checked. They are in memory, which keeps the key off
// the disk and needs nowhere to write.
class MemoryFile {
 public:
  // Atomic: a reader gets the old contents or the new.
  absl::Status Replace(const std::string& contents) {
    const int fresh = memfd_create("tls", MFD_CLOEXEC);
    const bool done = fresh >= 0 &&
                      write(fresh, contents.data(), contents.size()) == std::ssize(contents) &&
                      (descriptor_ < 0 || dup3(fresh, descriptor_, O_CLOEXEC) >= 0);
    absl::Status status = done ? absl::OkStatus() : FileError("copy", "the certificates");
    if (done && descriptor_ < 0) {
      descriptor_ = fresh;
    } else {
      close(fresh);
    }
    return status;
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  // Never closed. gRPC may go on opening its path after we have gone, and if the number had passed
  // to a database, closing that would drop SQLite's locks on it.
  int descriptor_ = -1;
};

class WatchedCertificates final : public Certificates {
 public:
  explicit WatchedCertificates(const TlsOptions& options)
      : files_{options.certificate, options.key, options.ca} {}

  absl::Status Start() {
    RETURN_IF_ERROR(Load().status());
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      while (!WaitForStop(stop, absl::Seconds(1))) {
        Reload();
      }
    });
    return absl::OkStatus();
  }

  std::shared_ptr<grpc::ServerCredentials> ForServer() const override {
    return MutualServerCredentials(checked());
  }

  std::shared_ptr<grpc::ChannelCredentials> ForChannels() const override {
    return MutualChannelCredentials(checked());
  }

  std::shared_ptr<prometheus::Collectable> metrics() const override { return registry_; }

 private:
  TlsFiles checked() const { return {pair_.path(), pair_.path(), ca_.path()}; }

  // Returns whether anything changed.
  absl::StatusOr<bool> Load() {
    ASSIGN_OR_RETURN(TlsContents contents, ReadTlsFiles(files_));
    if (contents == in_use_) {
      return false;
    }
    // One file, so that the two change together. The reader of each skips the other's blocks.
    RETURN_IF_ERROR(pair_.Replace(contents.certificate + "\n" + contents.key));
    RETURN_IF_ERROR(ca_.Replace(contents.ca));
    expiry_.Set(static_cast<double>(absl::ToUnixSeconds(contents.expiry)));
    in_use_ = std::move(contents);
    return true;
  }

  void Reload() {
    const absl::StatusOr<bool> changed = Load();
    rejected_.Set(changed.ok() ? 0 : 1);
    if (changed.value_or(false)) {
      Log(LogLevel::kInfo, "certificates_reloaded",
          {{"expires_at_ms", absl::ToUnixMillis(in_use_.expiry)}});
    } else if (!changed.ok() && changed.status() != last_outcome_) {
      Log(LogLevel::kError, "certificates_rejected", {{"error", MessageOf(changed.status())}});
    }
    last_outcome_ = changed.status();
  }

  prometheus::Gauge& Gauge(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(*registry_).Add({});
  }

  const TlsFiles files_;
  MemoryFile pair_;
  MemoryFile ca_;
  TlsContents in_use_;
  absl::Status last_outcome_;
  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  prometheus::Gauge& expiry_ =
      Gauge("coldshard_tls_expiry_timestamp_seconds", "When the certificate in use expires.");
  prometheus::Gauge& rejected_ =
      Gauge("coldshard_tls_files_rejected", "Whether the TLS files on disk cannot be used.");
  std::jthread watcher_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Certificates>> Certificates::Watch(const TlsOptions& options) {
  auto certificates = std::make_unique<WatchedCertificates>(options);
  RETURN_IF_ERROR(certificates->Start());
  return certificates;
}

}  // namespace coldshard
