"""A stock gRPC client, with conversions between its values and the oracle's cells."""
import uuid
from collections import defaultdict
from contextlib import contextmanager

import grpc
import pytest
from coldshard.v1 import admin_pb2, admin_pb2_grpc, common_pb2, sessions_pb2, sessions_pb2_grpc
from coldshard.v1 import feed_pb2, feed_pb2_grpc
from coldshard.v1 import operations_pb2, operations_pb2_grpc
from coldshard.v1 import search_pb2, search_pb2_grpc
from coldshard.v1 import upkeep_pb2, upkeep_pb2_grpc

from support.oracle import cell
from support.wait import HANG_SECONDS


def value(python):
    kinds = {int: "integer", float: "real", str: "text", bytes: "blob"}
    return common_pb2.Value(**({} if python is None else {kinds[type(python)]: python}))


def key(*values):
    return common_pb2.SessionKey(values=map(value, values))


def mutation(operation, table, where=None, **values):
    return sessions_pb2.Mutation(
        operation=f"OPERATION_{operation.upper()}", table=table,
        values={name: value(v) for name, v in values.items()},
        where={name: value(v) for name, v in (where or {}).items()})


def write_request(session, request_id, *mutations, **fields):
    """For WriteBatch."""
    return sessions_pb2.WriteRequest(
        key=key(session), request_id=request_id, mutations=mutations, **fields)


def _cell(wire):
    kind = wire.WhichOneof("kind")
    if kind is None:
        return cell("null", None)
    if kind == "text":
        return cell("text", wire.text.encode())
    return cell("text" if kind == "raw_text" else kind, getattr(wire, kind))


def cells_of(values):
    return tuple(map(_cell, values))


def cells(page):
    return [cells_of(row.values) for row in page.rows]


@contextmanager
def fails(code, reason=None):
    """Expects a call to fail with this status code and, if given, this reason."""
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code().name == code, caught.value.details()
    if reason:
        assert dict(caught.value.trailing_metadata())["coldshard-reason"] == reason


class Api:
    """Calls a method by name with its request's fields: `api.Locate(key=key("a"))`."""

    def __init__(self, site, socket=None, channel=None):
        self.channel = site.enter_context(channel or grpc.insecure_channel(
            f"unix:{socket or site.socket}",
            options=[("grpc.max_receive_message_length", -1),
                     ("grpc.use_local_subchannel_pool", 1)]))

    def __getattr__(self, name):
        for stub, messages in [
                (sessions_pb2_grpc.SessionServiceStub, sessions_pb2),
                (feed_pb2_grpc.FeedServiceStub, feed_pb2),
                (operations_pb2_grpc.OperationsServiceStub, operations_pb2),
                (search_pb2_grpc.SearchServiceStub, search_pb2),
                (upkeep_pb2_grpc.UpkeepServiceStub, upkeep_pb2),
                (admin_pb2_grpc.AdminServiceStub, admin_pb2)]:
            if request := getattr(messages, f"{name}Request", None):
                method = getattr(stub(self.channel), name)
                return lambda timeout=HANG_SECONDS, **fields: method(request(**fields), timeout)
        raise AttributeError(name)

    def finish(self, name, **fields):
        """Runs a streaming admin call that must not fail in part, and returns its summary."""
        updates = [reply.update for reply in getattr(self, name)(**fields)]
        assert updates[-1].HasField("summary") and not updates[-1].summary.failed_sessions, updates
        return updates[-1].summary

    def pages(self, name, page_token="", **fields):
        while True:
            reply = getattr(self, name)(page_token=page_token, **fields)
            yield reply
            if not (page_token := reply.next_page_token):
                return

    def read(self, session, table, **fields):
        replies = self.pages("ReadRows", key=key(session), table=table, **fields)
        return [row for reply in replies for row in cells(reply.page)]

    def stream(self, session, **fields):
        """Cells by table, in the order in which they came."""
        tables = defaultdict(list)
        for reply in self.StreamRows(key=key(session), **fields):
            tables[reply.page.table] += cells(reply.page)
        return tables

    def write(self, session, *mutations, request_id=None, **fields):
        return self.Write(key=key(session), mutations=mutations, **fields,
                          request_id=uuid.uuid4().hex if request_id is None else request_id)


def serve(site):
    """Starts the site's server and returns a client."""
    site.serve()
    return Api(site)
