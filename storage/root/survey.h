// Looking through a root's sessions, a bounded page at a time. Nothing here writes.
#pragma once

#include <cstdint>
#include <vector>

#include "storage/root.h"
#include "storage/root/root_file.h"

namespace coldshard {

// See Root.
absl::StatusOr<SurveyPage> SurveySessions(RootFile& file, const Binding& binding,
                                          const SurveyRequest& request);
absl::StatusOr<AuditPage> AuditSessions(RootFile& file, const Binding& binding, Generation after,
                                        int64_t limit);

absl::StatusOr<Candidate> WeighSession(RootFile& file, const Binding& binding,
                                       const SessionKey& key,
                                       std::optional<int64_t> finished_by_ms);

// Whether a session that has left still exists for its readers.
absl::StatusOr<bool> IsServed(RootConnection& root, const Marker& marker);

// Inside a transaction. See Root::Resolve.
absl::StatusOr<SessionKey> ResolveKey(RootConnection& root, const SessionKey& key);

// SQL: the key columns, and perhaps the finish time, of the first ?1 sessions, in key order. If
// `resuming`, they start after the key in the parameters from ?2 on.
std::string SelectSessions(const RootSchema& schema, bool resuming, bool with_finish_time = false);

// SQL: whether the session in ?1 to ?n, whose generation follows it, has any row in the root.
std::string SelectAnyRow(const RootSchema& schema);

// `key` as given, and then with each word of text read as the number or blob that it spells.
std::vector<SessionKey> Spellings(const RootSchema& schema, const SessionKey& key);

}  // namespace coldshard
