// Writes a conversation and reads it back. Usage: chat unix:data/coldshard.sock
#include <coldshard/client.h>
#include <coldshard/status.h>

#include <iostream>
#include <map>
#include <string>

namespace {

namespace v1 = coldshard::v1;

v1::Mutation Upsert(const std::string& table, const std::map<std::string, std::string>& values) {
  v1::Mutation mutation;
  mutation.set_operation(v1::OPERATION_UPSERT);
  mutation.set_table(table);
  for (const auto& [column, text] : values) {
    (*mutation.mutable_values())[column] = coldshard::TextValue(text);
  }
  return mutation;
}

absl::Status Chat(const coldshard::Client& client) {
  const v1::SessionKey key = coldshard::KeyOf({"from-cpp"});
  // All or none. The service fills in the session's key.
  RETURN_IF_ERROR(
      client
          .Write(key,
                 {
                     Upsert("chat_sessions", {{"title", "Greetings"}}),
                     Upsert("chat_messages",
                            {{"id", "cpp-1"}, {"role", "user"}, {"content", "Hello from C++"}}),
                 })
          .status());

  // The same call reads a session in the root, on a shard, or on its way between them.
  coldshard::RowIterator rows = client.Rows(key, {.table = "chat_messages"});
  while (rows.Next()) {
    std::cout << rows.Find("role")->text() << ": " << rows.Find("content")->text() << '\n';
  }
  return rows.status();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: chat ADDRESS\n";
    return 2;
  }
  const absl::Status status = Chat(coldshard::Client(coldshard::Connect(argv[1])));
  if (!status.ok()) {
    std::cerr << coldshard::ReasonName(status) << ": " << status.message() << '\n';
    return 1;
  }
  return 0;
}
