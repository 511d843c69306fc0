#include "server/monitor.h"

#include <civetweb.h>
#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/text.h"

namespace coldshard {
namespace {

// A scrape waits for every store. Threads are kept from them, so that probes always find one.
constexpr int kMostScrapes = 4;
constexpr const char* kThreads = "12";

struct Page {
  int code;
  std::string body;
};

class HttpMonitor final : public Monitor {
 public:
  explicit HttpMonitor(std::function<absl::Status()> readiness)
      : readiness_(std::move(readiness)) {}

  bool Listen(const std::string& address) {
    mg_callbacks callbacks{};
    callbacks.begin_request = [](mg_connection* connection) {
      const mg_request_info& request = *mg_get_request_info(connection);
      const Page page = static_cast<HttpMonitor*>(request.user_data)->Answer(request);
      mg_printf(connection,
                "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                "Content-Length: %zu\r\nConnection: close\r\n\r\n",
                page.code, mg_get_response_code_text(connection, page.code), page.body.size());
      mg_write(connection, page.body.data(), page.body.size());
      return page.code;
    };
    auto options = std::to_array<const char*>({"listening_ports", address.c_str(), "num_threads",
                                               kThreads, "request_timeout_ms", "5000", nullptr});
    server_.reset(mg_start(&callbacks, this, options.data()));
    return server_ != nullptr;
  }

  void Include(std::shared_ptr<prometheus::Collectable> more) override {
    const absl::MutexLock lock(&mutex_);
    sources_.push_back(std::move(more));
  }

 private:
  Page Answer(const mg_request_info& request) {
    const std::string_view path = request.local_uri == nullptr ? "" : request.local_uri;
    if (std::string_view(request.request_method) != "GET") {
      return {405, "only GET is served\n"};
    }
    if (path == "/livez") {
      return {200, "live\n"};
    }
    if (path == "/readyz") {
      const absl::Status ready = readiness_();
      return ready.ok() ? Page{200, "ready\n"} : Page{503, MessageOf(ready) + "\n"};
    }
    return path == "/metrics" ? ScrapeAll() : Page{404, "try /metrics, /livez or /readyz\n"};
  }

  Page ScrapeAll() {
    const absl::Cleanup done = [this] { --scrapes_; };
    if (++scrapes_ > kMostScrapes) {
      return {503, "earlier scrapes are still running\n"};
    }
    std::string text;
    for (const std::shared_ptr<prometheus::Collectable>& source : sources()) {
      text += prometheus::TextSerializer().Serialize(source->Collect());
    }
    return {200, std::move(text)};
  }

  std::vector<std::shared_ptr<prometheus::Collectable>> sources() {
    const absl::MutexLock lock(&mutex_);
    return sources_;
  }

  const std::function<absl::Status()> readiness_;
  absl::Mutex mutex_;
  std::vector<std::shared_ptr<prometheus::Collectable>> sources_ ABSL_GUARDED_BY(mutex_);
  std::atomic<int> scrapes_ = 0;
  std::unique_ptr<mg_context, decltype(&mg_stop)> server_{nullptr, mg_stop};
};

// Where this machine reaches a server that listens on `host`.
std::string Reachable(std::string host) {
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  if (host == "0.0.0.0") {
    return "127.0.0.1";
  }
  return host == "::" ? "::1" : host;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Monitor>> Monitor::Start(const std::string& address,
                                                        std::function<absl::Status()> readiness) {
  mg_init_library(0);
  auto monitor = std::make_unique<HttpMonitor>(std::move(readiness));
  if (!monitor->Listen(address)) {
    return Error(Reason::kIoError,
                 fmt::format("cannot serve metrics and probes on {}", Printable(address)),
                 "set service.metrics_listen to a free HOST:PORT, or to \"\" for neither");
  }
  return monitor;
}

absl::Status Probe(const std::string& address, const std::string& path, absl::Duration patience) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port)) {
    return Error(Reason::kBadRequest, fmt::format("`{}` is not HOST:PORT", Printable(address)),
                 "give the service's `metrics_listen`");
  }
  mg_init_library(0);
  std::array<char, 256> text{};
  const std::unique_ptr<mg_connection, decltype(&mg_close_connection)> connection(
      mg_connect_client(Reachable(address.substr(0, colon)).c_str(), port, /*use_ssl=*/0,
                        text.data(), text.size()),
      mg_close_connection);
  if (connection == nullptr ||
      mg_printf(connection.get(), "GET %s HTTP/1.0\r\n\r\n", path.c_str()) <= 0 ||
      mg_get_response(connection.get(), text.data(), text.size(),
                      static_cast<int>(absl::ToInt64Milliseconds(patience))) < 0) {
    return Error(Reason::kBusy, fmt::format("nothing answers on {}", Printable(address)),
                 "check that `coldshard serve` is running, with that `metrics_listen`");
  }
  if (mg_get_response_info(connection.get())->status_code == 200) {
    return absl::OkStatus();
  }
  std::string body(text.data(), std::max(0, mg_read(connection.get(), text.data(), text.size())));
  absl::StripTrailingAsciiWhitespace(&body);
  return Error(Reason::kBusy, "not ready: " + Printable(body));
}

}  // namespace coldshard
