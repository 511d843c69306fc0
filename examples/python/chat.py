"""Write a conversation, archive it and read it back. Usage: chat.py unix:data/coldshard.sock"""

import sys
import uuid

import grpc
from coldshard.v1 import admin_pb2, admin_pb2_grpc, common_pb2, sessions_pb2, sessions_pb2_grpc

TIMEOUT_S = 60


def upsert(table: str, **texts: str) -> sessions_pb2.Mutation:
    values = {column: common_pb2.Value(text=text) for column, text in texts.items()}
    return sessions_pb2.Mutation(
        operation=sessions_pb2.OPERATION_UPSERT, table=table, values=values
    )


def chat(channel: grpc.Channel) -> None:
    sessions = sessions_pb2_grpc.SessionServiceStub(channel)
    admin = admin_pb2_grpc.AdminServiceStub(channel)
    key = common_pb2.SessionKey(values=[common_pb2.Value(text="from-python")])

    # All or none. Sending this same request again would not apply it twice.
    write = sessions_pb2.WriteRequest(
        key=key,
        request_id=str(uuid.uuid4()),
        mutations=[
            upsert("chat_sessions", title="Greetings"),
            upsert("chat_messages", id="python-1", role="user", content="Hello from Python"),
        ],
    )
    sessions.Write(write, timeout=TIMEOUT_S)

    # The sweep would do this by itself, a week after `ended_at` is set.
    *_, last = admin.Archive(admin_pb2.ArchiveRequest(key=key, force=True), timeout=TIMEOUT_S)
    print("archived rows:", last.update.summary.rows)

    read = sessions_pb2.StreamRowsRequest(key=key, table="chat_messages")
    for reply in sessions.StreamRows(read, timeout=TIMEOUT_S):
        for row in reply.page.rows:
            message = dict(zip(reply.page.columns, row.values))
            print(f"{message['role'].text}: {message['content'].text}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        with grpc.insecure_channel(sys.argv[1]) as connection:
            chat(connection)
    except grpc.RpcError as error:
        reason = dict(error.trailing_metadata()).get("coldshard-reason", error.code().name)
        sys.exit(f"{reason}: {error.details()}")
