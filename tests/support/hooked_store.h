// A store whose steps a test can come between, delay or fail.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "base/status.h"
#include "storage/root.h"

namespace coldshard {

// `point` is such as "before Seal" or "after Finalize". An error is what the caller gets: before
// the step it is a lost request, and after it a lost reply.
using Hook = std::function<absl::Status(const std::string& point, const StoreName& store)>;

class HookedStore final : public Root {
 public:
  // `hook` must outlive it. `root` is `store` again if that is a root.
  HookedStore(std::shared_ptr<Store> store, Root* root, const Hook& hook)
      : store_(std::move(store)), root_(root), hook_(hook) {}

  const StoreName& name() const override { return store_->name(); }
  absl::StatusOr<StoreInfo> Describe(const Binding& binding) override {
    return store_->Describe(binding);
  }
  absl::StatusOr<StoreInfo> Claim(const std::string& id) override { return store_->Claim(id); }

#define COLDSHARD_HOOKED(step)                                                              \
  absl::StatusOr<BatchResult> step(const Batch& batch, const Progress& progress) override { \
    return Run(#step, &Store::step, batch, progress);                                       \
  }
  COLDSHARD_HOOKED(Inspect)
  COLDSHARD_HOOKED(Prepare)
  COLDSHARD_HOOKED(Copy)
  COLDSHARD_HOOKED(Hash)
  COLDSHARD_HOOKED(Seal)
  COLDSHARD_HOOKED(Finalize)
  COLDSHARD_HOOKED(Activate)
  COLDSHARD_HOOKED(Purge)
  COLDSHARD_HOOKED(Abandon)
  COLDSHARD_HOOKED(Verify)
#undef COLDSHARD_HOOKED

  absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) override {
    return store_->Fetch(wanted, [&](Piece piece) {
      RETURN_IF_ERROR(sink(std::move(piece)));
      return hook_("after a chunk", name());
    });
  }

  absl::StatusOr<SessionKey> Resolve(const Binding& binding, const SessionKey& key) override {
    return root_->Resolve(binding, key);
  }
  absl::StatusOr<SurveyPage> Survey(const Binding& binding, const SurveyRequest& request) override {
    RETURN_IF_ERROR(hook_("before Survey", name()));
    return root_->Survey(binding, request);
  }
  absl::StatusOr<AuditPage> Audit(const Binding& binding, Generation after,
                                  int64_t limit) override {
    return root_->Audit(binding, after, limit);
  }
  absl::StatusOr<Candidate> Weigh(const Binding& binding, const SessionKey& key,
                                  std::optional<int64_t> by_ms) override {
    return root_->Weigh(binding, key, by_ms);
  }
  absl::StatusOr<Checkup> Check(const Binding& binding) override { return root_->Check(binding); }
  absl::Status Tidy(const Binding& binding) override { return root_->Tidy(binding); }
  absl::StatusOr<Compaction> Compact(const Binding& binding, bool dry_run) override {
    return root_->Compact(binding, dry_run);
  }
  absl::Status Detach(const Binding& binding) override { return root_->Detach(binding); }

 private:
  absl::StatusOr<BatchResult> Run(const std::string& step_name, Step step, const Batch& batch,
                                  const Progress& progress) {
    RETURN_IF_ERROR(hook_("before " + step_name, name()));
    ASSIGN_OR_RETURN(BatchResult result, (*store_.*step)(batch, [&](int64_t rows, int64_t bytes) {
                       RETURN_IF_ERROR(progress(rows, bytes));
                       return rows > 0 ? hook_("during " + step_name, name()) : absl::OkStatus();
                     }));
    RETURN_IF_ERROR(hook_("after " + step_name, name()));
    return result;
  }

  const std::shared_ptr<Store> store_;
  Root* const root_;
  const Hook& hook_;
};

}  // namespace coldshard
