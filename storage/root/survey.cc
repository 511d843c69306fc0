#include "storage/root/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "storage/root/checkup.h"
#include "storage/root/eligibility.h"
#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr int64_t kMostRowsCounted = 1'000'000;

// Judges sessions under one schema.
class Judge {
 public:
  explicit Judge(std::shared_ptr<const RootSchema> schema)
      : schema_(std::move(schema)),
        eligibility_(*schema_),
        count_rows_("SELECT " + Join(schema_->tables, " + ", [](const MovedTable& table) {
                      return fmt::format("(SELECT count(*) FROM (SELECT 1 {} LIMIT {}))",
                                         FromSession(table), kMostRowsCounted);
                    })) {}

  const std::shared_ptr<const RootSchema>& schema() const { return schema_; }

  // Fills in `candidate`, whose rows stay 0 if it is none after all.
  absl::Status Weigh(RootConnection& root, Candidate& candidate) const {
    ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(candidate.key));
    if (marker) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(candidate.rows, root.db().Sql(count_rows_, Spread(candidate.key)).Int());
    if (candidate.rows > 0 && candidate.blocked.ok()) {
      candidate.blocked = eligibility_.CheckIds(root.db(), candidate.key);
    }
    if (candidate.rows > 0 && candidate.blocked.ok()) {
      candidate.blocked = eligibility_.CheckReferences(root.db(), candidate.key);
    }
    return absl::IsFailedPrecondition(candidate.blocked) ? absl::OkStatus() : candidate.blocked;
  }

 private:
  std::shared_ptr<const RootSchema> schema_;
  Eligibility eligibility_;
  std::string count_rows_;
};

// Archived sessions with an id above every id left in its table. Not deleted ones: restoring such a
// session ends it, and its anchor may yet come back.
absl::StatusOr<std::vector<SessionKey>> FindExposedIds(RootConnection& root) {
  std::vector<SessionKey> keys;
  for (const MovedTable& table : root.schema().tables) {
    if (!table.generates_ids() || table.info->autoincrement) {
      continue;
    }
    ASSIGN_OR_RETURN(
        const int64_t generation,
        root.db()
            .Sql(
                fmt::format(
                    R"(SELECT generation FROM coldshard_ids JOIN coldshard_sessions USING (generation)
                                WHERE table_name = ? AND NOT (? AND anchor_deleted_at_ms NOTNULL)
                                  AND highest_id > (SELECT coalesce(max({}), 0) FROM {} t)
                                ORDER BY highest_id DESC LIMIT 1)",
                    ColumnList("t", table.row_key), InMain(table.info->name)),
                table.info->name, root.schema().AnchorCascades())
            .Int());
    ASSIGN_OR_RETURN(const std::optional<Marker> marker,
                     root.markers().Find(Generation{generation}));
    if (marker) {
      keys.push_back(marker->key);
    }
  }
  return keys;
}

template <typename Number>
bool Spells(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::string SelectAnyRow(const RootSchema& schema) {
  return "SELECT " + Join(schema.tables, " OR ", [&](const MovedTable& table) {
           return fmt::format("EXISTS (SELECT 1 {})",
                              table.parent == nullptr ? FromSession(table)
                                                      : FromLinks(table, schema.key.size() + 1));
         });
}

std::vector<SessionKey> Spellings(const RootSchema& schema, const SessionKey& key) {
  constexpr size_t kMostSpellings = 64;
  std::vector<SessionKey> spellings(1);
  auto column = schema.key.begin();
  for (const Value& value : key.values()) {
    // A TEXT column would turn the number back into text, and so take '007' for '7'.
    const bool may_be_number = (column++)->affinity != Affinity::kText;
    const std::string_view word = value.type == Type::kText ? value.bytes : "";
    const std::string_view digits = word.size() < 3 ? "" : word.substr(2, word.size() - 3);
    int64_t integer = 0;
    double real = 0;
    std::string blob;
    std::vector<Value> readings{value};
    if (may_be_number && Spells(word, integer)) {
      readings.push_back(Value::Integer(integer));
    } else if (may_be_number && Spells(word, real)) {
      readings.push_back(Value::Real(real));
    } else if (word.size() % 2 == 1 && word.size() > 2 && SameName(word.substr(0, 2), "x'") &&
               word.ends_with('\'') && std::ranges::all_of(digits, absl::ascii_isxdigit)) {
      blob = absl::HexStringToBytes(std::string(digits));
      readings.push_back(Value::Blob(blob));
    }
    std::vector<SessionKey> longer;
    for (const Value& reading : readings) {
      for (size_t i = 0; i < spellings.size() && longer.size() < kMostSpellings; ++i) {
        longer.emplace_back(spellings[i]).Append(reading);
      }
    }
    spellings = std::move(longer);
  }
  return spellings;
}

std::string SelectSessions(const RootSchema& schema, bool resuming, bool with_finish_time) {
  const std::string key = ColumnList("s", schema.key);
  const std::string whole_key = Join(schema.key, " AND ", [](const ColumnInfo& column) {
    return Qualified("s", column.name) + " NOTNULL";
  });
  return fmt::format(
      "SELECT {0}{4} FROM ({1}) s WHERE {2}{3} ORDER BY {0} LIMIT ?1", key, schema.sessions_sql,
      whole_key,
      resuming ? fmt::format(" AND ({}) > ({})", key, Parameters(2, schema.key.size())) : "",
      with_finish_time ? ", s.coldshard_finished_at_ms" : "");
}

absl::StatusOr<SurveyPage> SurveySessions(RootFile& file, const Binding& binding,
                                          const SurveyRequest& request) {
  RETURN_IF_ERROR(file.Read(
      binding, [&](RootConnection& root) { return RequireSafeSchema(root, file.options()); }));
  RootFile::Reader reader(file);
  std::optional<Judge> judge;
  SurveyPage page{.next = request.after};
  for (int64_t left = request.limit; left > 0;) {
    ASSIGN_OR_RETURN(RootConnection * root, reader.Snapshot());
    // A query may cost as much for one session as for all, so it is not asked again and again.
    const int64_t limit =
        root->schema().anchor == nullptr ? left : std::min(left, file.options().page_rows);
    const auto key_columns = static_cast<int>(root->schema().key.size());
    const SessionKey after =
        std::ssize(page.next.values()) == key_columns ? page.next : SessionKey();
    std::vector<Candidate> finished;
    int64_t seen = 0;
    const auto note = [&](const Row& row) {
      page.next = ++seen == limit ? row.Columns(0, key_columns) : SessionKey();
      if (!row[key_columns].is_null()) {
        const absl::StatusOr<int64_t> at_ms = FinishTime(row[key_columns]);
        if (at_ms.value_or(INT64_MIN) <= request.finished_by_ms) {
          finished.push_back({row.Columns(0, key_columns), at_ms.value_or(0), 0, at_ms.status()});
        }
      }
    };
    page.next = {};
    const absl::Status scanned =
        root->db()
            .Sql(SelectSessions(root->schema(), !after.empty(), /*with_finish_time=*/true), limit,
                 Spread(after))
            .Each(note);
    if (Is(scanned, Reason::kInternal) && root->schema().anchor != nullptr) {
      // The expression has failed on the next session. It is reported, and the rest go on.
      ASSIGN_OR_RETURN(
          const std::vector<Tuple> keys,
          root->db()
              .Sql(SelectSessions(root->schema(), !after.empty()), ++seen, Spread(after))
              .All(WholeRow));
      RETURN_IF_ERROR(std::ssize(keys) == seen ? absl::OkStatus() : scanned);
      page.next = keys.back();
      finished.push_back(
          {.key = page.next,
           .blocked = Eligibility(root->schema())
                          .CheckFinished(root->db(), page.next, request.finished_by_ms)});
    } else {
      RETURN_IF_ERROR(scanned);
    }
    reader.Count(seen);
    for (Candidate& candidate : finished) {
      ASSIGN_OR_RETURN(root, reader.Snapshot());
      if (!judge || judge->schema() != root->shared_schema()) {
        judge.emplace(root->shared_schema());
      }
      RETURN_IF_ERROR(judge->Weigh(*root, candidate));
      reader.Count(1 + candidate.rows);
      if (candidate.rows > 0) {
        page.candidates.push_back(std::move(candidate));
      }
    }
    left = page.next.empty() ? 0 : left - seen;
  }
  return page;
}

absl::StatusOr<Candidate> WeighSession(RootFile& file, const Binding& binding,
                                       const SessionKey& key,
                                       std::optional<int64_t> finished_by_ms) {
  Candidate candidate{.key = key};
  RETURN_IF_ERROR(file.Read(binding, [&](RootConnection& root) {
    RETURN_IF_ERROR(RequireSafeSchema(root, file.options()));
    candidate.blocked = Eligibility(root.schema()).CheckFinished(root.db(), key, finished_by_ms);
    return Judge(root.shared_schema()).Weigh(root, candidate);
  }));
  return candidate;
}

absl::StatusOr<AuditPage> AuditSessions(RootFile& file, const Binding& binding, Generation after,
                                        int64_t limit) {
  // Looking for a child table's strays costs a seek for each archived parent.
  constexpr int64_t kRowsPerSessionOfWork = 64;
  constexpr int64_t kSessionsPerSnapshot = 256;
  AuditPage page{.next = after};
  for (bool first = true; limit > 0 && (first || page.next != Generation{}); first = false) {
    RETURN_IF_ERROR(file.Read(binding, [&](RootConnection& root) {
      if (!root.objects_intact()) {  // Tidy puts them back; until then they cannot be read.
        page.next = {};
        return absl::OkStatus();
      }
      if (first) {
        ASSIGN_OR_RETURN(page.to_restore, FindExposedIds(root));
      }
      const bool has_children = std::ranges::any_of(root.schema().tables, &MovedTable::parent);
      const std::string any_row = SelectAnyRow(root.schema());
      ASSIGN_OR_RETURN(const std::vector<Marker> markers,
                       root.markers().List(page.next, std::min(limit, kSessionsPerSnapshot)));
      page.next = markers.empty() ? Generation{} : markers.back().generation;
      for (const Marker& marker : markers) {
        limit -= 1 + (has_children ? marker.rows / kRowsPerSessionOfWork : 0);
        ASSIGN_OR_RETURN(const bool deleted, root.markers().IsDeleted(marker));
        ASSIGN_OR_RETURN(const int64_t has_rows,
                         root.db().Sql(any_row, Spread(marker.key), marker.generation).Int());
        // Rows of a child table that joined the config later have no parent here to be found by.
        const bool lacks_child =
            std::ranges::any_of(root.schema().tables, [&](const MovedTable& table) {
              return table.parent != nullptr && !marker.HasTable(table.info->name);
            });
        const bool has_strays = has_rows != 0 || marker.rows_in_root > 0 || lacks_child;
        if (marker.has_left() && (deleted ? marker.disowned : has_strays)) {
          limit -=
              marker.rows / kRowsPerSessionOfWork;  // So that one tick does not refill the root.
          page.to_restore.push_back(marker.key);
        }
      }
      return absl::OkStatus();
    }));
  }
  return page;
}

absl::StatusOr<bool> IsServed(RootConnection& root, const Marker& marker) {
  return root.schema().AnchorCascades() ? root.markers().HasAnchor(marker.key) : true;
}

absl::StatusOr<SessionKey> ResolveKey(RootConnection& root, const SessionKey& key) {
  const RootSchema& schema = root.schema();
  if (key.values().size() != schema.key.size()) {
    return Error(Reason::kBadRequest,
                 fmt::format("a session's key has {} value(s), not {}", schema.key.size(),
                             key.values().size()),
                 "give one for each of: " + Join(schema.key, ", ", [](const ColumnInfo& column) {
                   return Printable(column.name);
                 }));
  }
  const std::string select = fmt::format(
      "SELECT {} FROM {} s WHERE {}", ColumnList("s", schema.key),
      schema.anchor == nullptr ? '(' + schema.sessions_sql + ')' : InMain(schema.anchor->name),
      EqualsParameters("s", schema.key));
  for (const SessionKey& spelling : Spellings(schema, key)) {
    ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(spelling));
    if (marker && marker->has_left()) {
      ASSIGN_OR_RETURN(const bool served, IsServed(root, *marker));
      return served ? absl::StatusOr<SessionKey>(marker->key) : NoSuchSession(key);
    }
    ASSIGN_OR_RETURN(const std::optional<Tuple> stored,
                     root.db().Sql(select, Spread(spelling)).First(WholeRow));
    if (stored) {
      return marker ? marker->key : *stored;
    }
  }
  return NoSuchSession(key);
}

}  // namespace coldshard
