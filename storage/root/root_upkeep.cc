#include "storage/root/root_upkeep.h"

#include <fmt/core.h>

#include <utility>

#include "storage/root/root_objects.h"
#include "storage/root/survey.h"
#include "storage/secure_delete.h"
#include "storage/sessions/mutation.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

bool CanHaveDeleted(const RootConnection& root) {
  return root.schema().claimed() && root.schema().AnchorCascades();
}

// A deletion that our trigger saw, and that was undone while it was missing, must not later pass
// for an old one.
absl::Status ForgetUndoneDeletion(RootConnection& root, const Marker& marker) {
  ASSIGN_OR_RETURN(const bool has_anchor, root.markers().HasAnchor(marker.key));
  return has_anchor ? root.db()
                          .Sql(
                              "UPDATE coldshard_sessions SET anchor_deleted_at_ms = NULL WHERE "
                              "generation = ?",
                              marker.generation)
                          .Run()
                    : absl::OkStatus();
}

class LocalRootUpkeep final : public RootUpkeep {
 public:
  explicit LocalRootUpkeep(std::shared_ptr<RootFile> file) : file_(std::move(file)) {}

  absl::StatusOr<DeletedPage> ListDeleted(const Binding& binding, int64_t deleted_by_ms,
                                          Generation after, int64_t limit) override {
    DeletedPage page;
    std::vector<Marker> undone;
    RETURN_IF_ERROR(file_->Read(binding, [&](RootConnection& root) {
      if (!CanHaveDeleted(root)) {
        return absl::OkStatus();
      }
      // The unary plus keeps the planner on the index of deletions.
      return root.db()
          .Sql(R"(SELECT generation FROM coldshard_sessions
                  WHERE anchor_deleted_at_ms <= ? AND +generation > ? AND state >= ?
                  ORDER BY +generation LIMIT ?)",
               deleted_by_ms, after, MarkerState::kArchived, limit)
          .Each([&](const Row& row) {
            const auto generation = row.As<Generation>(0);
            page.next = ++page.checked == limit ? generation : Generation{};
            ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(generation));
            ASSIGN_OR_RETURN(const bool deleted, root.markers().IsDeleted(marker.value()));
            if (deleted) {
              page.generations.push_back(generation);
            } else {
              undone.push_back(*marker);
            }
            return absl::OkStatus();
          });
    }));
    if (!undone.empty()) {
      RETURN_IF_ERROR(file_->WriteBatch(binding, std::ssize(undone), [&](RootConnection& root) {
        for (const Marker& marker : undone) {
          RETURN_IF_ERROR(ForgetUndoneDeletion(root, marker));
        }
        return absl::OkStatus();
      }));
    }
    return page;
  }

  absl::StatusOr<DeletedPage> Recheck(const Binding& binding, Generation after,
                                      int64_t limit) override {
    DeletedPage page;
    RETURN_IF_ERROR(file_->Read(binding, [&](RootConnection& root) {
      if (!CanHaveDeleted(root)) {
        return absl::OkStatus();
      }
      ASSIGN_OR_RETURN(const std::vector<Marker> markers, root.markers().List(after, limit));
      page.next =
          std::ssize(markers) == limit && limit > 0 ? markers.back().generation : Generation{};
      for (const Marker& marker : markers) {
        if (marker.has_left() && !marker.anchor_deleted) {
          ++page.checked;
          ASSIGN_OR_RETURN(const bool deleted, root.markers().IsDeleted(marker));
          if (deleted) {
            page.generations.push_back(marker.generation);
          }
        }
      }
      return absl::OkStatus();
    }));
    return page;
  }

  absl::StatusOr<std::vector<Generation>> FindMarked(
      const Binding& binding, const std::vector<Generation>& generations) override {
    std::vector<Generation> marked;
    RETURN_IF_ERROR(file_->Read(binding, [&](RootConnection& root) {
      for (const Generation generation : generations) {
        ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(generation));
        if (marker) {
          marked.push_back(generation);
        }
      }
      return absl::OkStatus();
    }));
    return marked;
  }

  absl::StatusOr<std::vector<SessionKey>> Identify(const Binding& binding,
                                                   const SessionKey& key) override {
    using Keys = std::vector<SessionKey>;
    return file_->Get(binding, [&](RootConnection& root) -> absl::StatusOr<Keys> {
      const absl::StatusOr<SessionKey> stored = ResolveKey(root, key);
      RETURN_IF_ERROR(Is(stored.status(), Reason::kSessionNotFound) ? absl::OkStatus()
                                                                    : stored.status());
      Keys spellings = Spellings(root.schema(), key);
      if (stored.ok()) {
        // Otherwise running the command twice would erase both.
        const bool ambiguous = std::ranges::any_of(spellings, [&](const SessionKey& spelling) {
          return ResolveKey(root, spelling).value_or(*stored) != *stored;
        });
        if (ambiguous) {
          return Error(Reason::kBadRequest,
                       "that key names one session as text and another as a number or blob",
                       "erase the latter first, through the API, with a value of its own type");
        }
        return Keys{*stored};
      }
      for (const SessionKey& spelling : spellings) {
        ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(spelling));
        if (marker) {
          return Keys{marker->key};
        }
      }
      return spellings;
    });
  }

  absl::StatusOr<std::vector<SessionKey>> FindEqual(
      const Binding& binding, const SessionKey& key,
      const std::vector<SessionKey>& others) override {
    std::vector<SessionKey> equal;
    RETURN_IF_ERROR(file_->Read(binding, [&](RootConnection& root) {
      Database& db = root.db();
      const size_t columns = root.schema().key.size();
      const std::string values = Parameters(1, columns);
      RETURN_IF_ERROR(
          db.Script(fmt::format("CREATE TEMP TABLE IF NOT EXISTS coldshard_key({}); "
                                "DELETE FROM temp.coldshard_key",
                                KeyDefinitions(root.schema().key))));
      RETURN_IF_ERROR(
          db.Sql(fmt::format("INSERT INTO temp.coldshard_key VALUES ({})", values), Spread(key))
              .Run());
      const std::string matches = fmt::format("SELECT 1 FROM temp.coldshard_key WHERE ({}) = ({})",
                                              KeyNames(columns), values);
      for (const SessionKey& other : others) {
        ASSIGN_OR_RETURN(const bool same, db.Sql(matches, Spread(other)).Exists());
        if (same && other.values().size() == columns) {
          equal.push_back(other);
        }
      }
      return absl::OkStatus();
    }));
    return equal;
  }

  absl::StatusOr<int64_t> Erase(const Binding& binding, const SessionKey& key) override {
    int64_t rows = 0;
    RETURN_IF_ERROR(file_->WriteAsApplication(binding, [&](RootConnection& root) {
      ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(key));
      if (marker) {
        return Error(Reason::kSessionArchived, "it is being archived", "run the command again");
      }
      return WithSecureDelete(root.db(), [&] {
        ASSIGN_OR_RETURN(rows, DeleteSession(root, key));
        return absl::OkStatus();
      });
    }));
    // ShrinkLog acts only after a write of the mover's.
    RETURN_IF_ERROR(file_->Write(binding, Durability::kRedoable,
                                 [](RootConnection& root) { return root.TouchHeader(); }));
    RETURN_IF_ERROR(file_->ShrinkLog());
    return rows;
  }

 private:
  const std::shared_ptr<RootFile> file_;
};

}  // namespace

std::unique_ptr<RootUpkeep> MakeRootUpkeep(std::shared_ptr<RootFile> file) {
  return std::make_unique<LocalRootUpkeep>(std::move(file));
}

}  // namespace coldshard
