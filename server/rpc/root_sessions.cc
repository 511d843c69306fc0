#include "server/rpc/root_sessions.h"

#include <google/protobuf/unknown_field_set.h>

#include <fstream>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "base/files.h"
#include "client/wire.h"
#include "server/rpc/convert.h"
#include "server/rpc/page_bytes.h"
#include "storage/sessions/export.h"
#include "storage/sessions/session_list.h"
#include "storage/sessions/session_reader.h"

namespace coldshard {
namespace {

constexpr size_t kExportPieceBytes = kMiB;

ColumnValues ColumnValuesOf(const google::protobuf::Map<std::string, v1::Value>& columns) {
  ColumnValues values;
  for (const auto& column : columns) {
    values[column.first] = {FromProto(column.second)};
  }
  return values;
}

SessionWrite WriteOf(const v1::WriteRequest& request, const IsCancelled& cancelled) {
  SessionWrite write{
      .key = FromProto(request.key()), .request_id = request.request_id(), .cancelled = cancelled};
  for (const v1::Mutation& mutation : request.mutations()) {
    write.mutations.push_back({static_cast<Operation>(mutation.operation()), mutation.table(),
                               ColumnValuesOf(mutation.values()),
                               ColumnValuesOf(mutation.where())});
  }
  return write;
}

void SetWritten(const WriteResult& result, v1::WriteResponse& response) {
  response.set_changed_rows(result.changed_rows);
  response.set_replayed(result.replayed);
}

}  // namespace

absl::Status ReadRows(StorageNode& node, const v1::RootServiceReadRowsRequest& request,
                      v1::RootServiceReadRowsResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  const v1::ReadRowsRequest& read = request.read();
  ASSIGN_OR_RETURN(const ReadResult result,
                   ReadSession(*root->file, root->archive, BindingOf(request.store()),
                               {FromProto(read.key()), read.table(), read.newest_first(),
                                read.page_size(), read.page_token(), request.likely_shard()}));
  response.set_next_table(AsProtoString(result.next_table));
  response.mutable_page()->set_next_page_token(result.next_page_token);
  v1::RowPage& page = *response.mutable_page()->mutable_page();
  page.set_table(AsProtoString(result.table));
  for (const std::string& column : result.columns) {
    page.add_columns(AsProtoString(column));
  }
  // Unknown fields are sent as they are, and the caller parses them as `rows`.
  google::protobuf::UnknownFieldSet& rows =
      *v1::RowPage::GetReflection()->MutableUnknownFields(&page);
  for (const std::string& tuple : result.rows) {
    rows.AddLengthDelimited(v1::RowPage::kRowsFieldNumber, SerializeRow(tuple));
  }
  return absl::OkStatus();
}

absl::Status ListSessions(StorageNode& node, const v1::RootServiceListSessionsRequest& request,
                          v1::ListSessionsResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  ASSIGN_OR_RETURN(const SessionList list,
                   root->file->Get(BindingOf(request.store()), [&](RootConnection& connection) {
                     return ListSessions(connection, request.list().page_size(),
                                         request.list().page_token());
                   }));
  response.set_next_page_token(list.next_page_token);
  for (const SessionList::Entry& entry : list.sessions) {
    v1::Session& session = *response.add_sessions();
    ToProto(entry.key, *session.mutable_key());
    session.set_tier(entry.archived ? v1::TIER_ARCHIVE : v1::TIER_ROOT);
  }
  return absl::OkStatus();
}

absl::Status WriteSession(StorageNode& node, const v1::RootServiceWriteRequest& request,
                          const IsCancelled& cancelled, v1::RootServiceWriteResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  SessionWrite write = WriteOf(request.write(), cancelled);
  write.delete_session = request.delete_session();
  ASSIGN_OR_RETURN(const WriteResult result, root->writer.Write(BindingOf(request.store()), write));
  response.set_archived_as(result.archived_as.bytes());
  SetWritten(result, *response.mutable_result());
  return absl::OkStatus();
}

absl::Status WriteSessions(StorageNode& node, const v1::RootServiceWriteBatchRequest& request,
                           const IsCancelled& cancelled, v1::WriteBatchResponse& response) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  std::vector<SessionWrite> writes;
  for (const v1::WriteRequest& write : request.batch().writes()) {
    writes.push_back(WriteOf(write, cancelled));
  }
  for (const auto& result : root->writer.WriteEach(BindingOf(request.store()), writes)) {
    v1::WriteOutcome& outcome = *response.add_outcomes();
    if (!result.ok()) {
      ToProto(result.status(), *outcome.mutable_failure());
    } else if (!result->archived_as.empty()) {
      ToProto(Error(Reason::kSessionArchived, "the session is archived, so nothing was written",
                    "send this write with Write, which restores the session first"),
              *outcome.mutable_failure());
    } else {
      SetWritten(*result, *outcome.mutable_written());
    }
  }
  return absl::OkStatus();
}

absl::Status Export(StorageNode& node, const v1::RootServiceExportRequest& request,
                    const IsCancelled& cancelled,
                    const std::function<absl::Status(const v1::RootServiceExportResponse&)>& send) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, node.FindRoot(request.store()));
  const v1::ExportRequest& scope = request.export_request();
  const std::filesystem::path path = node.NewScratchPath();
  RETURN_IF_ERROR(CreatePrivateFile(path));
  const absl::Cleanup remove_file = [&] {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  };
  RETURN_IF_ERROR(ExportSessions(*root->file, root->archive, BindingOf(request.store()),
                                 scope.all() ? std::nullopt : std::optional(FromProto(scope.key())),
                                 path, [&](int64_t, int64_t) {
                                   return cancelled()
                                              ? absl::CancelledError("the call was cancelled")
                                              : absl::OkStatus();
                                 }));
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  v1::RootServiceExportResponse response;
  response.mutable_piece()->set_total_bytes(file.tellg());
  file.seekg(0);
  for (int64_t left = response.piece().total_bytes(); left != 0;) {
    std::string& data = *response.mutable_piece()->mutable_data();
    data.resize(std::min<size_t>(left, kExportPieceBytes));
    if (!file.read(data.data(), std::ssize(data))) {
      return FileError("read", path);
    }
    left -= std::ssize(data);
    RETURN_IF_ERROR(send(response));
  }
  return absl::OkStatus();
}

}  // namespace coldshard
