#include "storage/root/root_rescue.h"

#include <utility>

#include "base/text.h"
#include "storage/feed/state.h"
#include "storage/snapshot.h"

namespace coldshard {
namespace {

absl::StatusOr<Holding> Describe(Markers& markers, Generation generation) {
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, markers.Find(generation));
  if (!marker) {
    return Holding{generation, Standing::kRemnant};
  }
  if (!marker->has_left()) {
    return Holding{generation, Standing::kLeaving, marker->key};
  }
  ASSIGN_OR_RETURN(const bool deleted,
                   marker->anchor_deleted || marker->disowned ? markers.IsDeleted(*marker) : false);
  return Holding{.generation = generation,
                 .standing = deleted ? Standing::kDeleted : Standing::kArchived,
                 .key = marker->key,
                 .stats = {marker->hash, marker->rows},
                 .rows_in_root = marker->first_row_to_read()};
}

absl::Status DropMarker(RootConnection& root, Generation generation) {
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(generation));
  if (marker && marker->has_left() && root.schema().feed != nullptr) {
    // With no copy to read, nobody can tell consumers which rows have gone.
    RETURN_IF_ERROR(EndEpoch(root.db()));
  }
  return root.markers().Remove(generation);
}

class RootRescue final : public Rescue {
 public:
  RootRescue(std::shared_ptr<RootFile> file, std::filesystem::path scratch)
      : file_(std::move(file)), scratch_(std::move(scratch)) {}

  absl::StatusOr<Credentials> Identify() override {
    RootFile::Reader reader(*file_);
    ASSIGN_OR_RETURN(RootConnection* const root, reader.Snapshot());
    return root->ledger().Identify();
  }

  absl::StatusOr<Credentials> Adopt(const Binding& binding) override {
    Credentials adopted;
    RETURN_IF_ERROR(file_->Write(binding, Durability::kPowerLoss, [&](RootConnection& root) {
      ASSIGN_OR_RETURN(adopted, root.ledger().Adopt(binding));
      return absl::OkStatus();
    }));
    return adopted;
  }

  absl::StatusOr<std::vector<Holding>> List(const Binding& binding, Generation after,
                                            Generation last, int64_t limit) override {
    std::vector<Holding> holdings;
    RETURN_IF_ERROR(file_->Read(binding, [&](RootConnection& root) {
      while (std::ssize(holdings) < limit) {
        ASSIGN_OR_RETURN(after, root.markers().NextGeneration(after));
        if (after == Generation{} || after > last) {
          break;
        }
        ASSIGN_OR_RETURN(holdings.emplace_back(), Describe(root.markers(), after));
      }
      return absl::OkStatus();
    }));
    return holdings;
  }

  absl::Status Verify(const Binding& /*binding*/, CopyId /*copy*/) override {
    return Error(Reason::kBadRequest, "a root holds no copies to verify");
  }

  absl::StatusOr<int64_t> Settle(const Binding& binding, const Settlement& settlement) override {
    const std::vector<Generation>& forgotten = settlement.forgotten;
    for (size_t next = 0; next < forgotten.size();) {
      int64_t room = file_->BatchWeight();
      RETURN_IF_ERROR(file_->WriteBatch(binding, 0, [&](RootConnection& root) {
        while (next < forgotten.size() && room > 0) {
          RETURN_IF_ERROR(DropMarker(root, forgotten[next]));
          RETURN_IF_ERROR(root.markers().ForgetSome(forgotten[next], room));
          next += room-- > 0 ? 1 : 0;
        }
        return absl::OkStatus();
      }));
    }
    int64_t revision = 0;
    RETURN_IF_ERROR(file_->Write(binding, Durability::kPowerLoss, [&](RootConnection& root) {
      ASSIGN_OR_RETURN(revision, root.ledger().BeginStep(binding));
      return absl::OkStatus();
    }));
    return revision;
  }

  absl::Status Snapshot(const Binding& binding, const ByteSink& sink) override {
    RETURN_IF_ERROR(Identify().status());  // For its account of a file that is missing.
    return SendSnapshot(
        file_->spec().root, scratch_ / RandomId(),
        [&](Database& db) { return RootLedger(db).Check(binding).status(); }, sink);
  }

 private:
  const std::shared_ptr<RootFile> file_;
  const std::filesystem::path scratch_;
};

}  // namespace

std::unique_ptr<Rescue> MakeRootRescue(std::shared_ptr<RootFile> file,
                                       std::filesystem::path scratch) {
  return std::make_unique<RootRescue>(std::move(file), std::move(scratch));
}

}  // namespace coldshard
