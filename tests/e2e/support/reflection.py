"""Finds a running service's RPCs as any client could: by asking it."""
from dataclasses import dataclass

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.wait import HANG_SECONDS


def _fields(data, number):
    """The length-delimited fields with this number, in a message that has only such fields."""
    while data:
        tag, size, at = data[0], 0, 0
        while at == 0 or data[at] & 0x80:
            size |= (data[at + 1] & 0x7f) << 7 * at
            at += 1
        if tag >> 3 == number:
            yield data[at + 1:at + 1 + size]
        data = data[at + 1 + size:]


@dataclass(frozen=True)
class Rpc:
    service: str
    name: str
    request_type: type

    def call(self, channel, request):
        """Returns the status code's name."""
        # On the wire, a unary call is a stream of one reply.
        replies = channel.unary_stream(f"/coldshard.v1.{self.service}/{self.name}")(
            request.SerializeToString(), HANG_SECONDS)
        try:
            list(replies)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"


def list_rpcs(channel):
    """All but gRPC's own health and reflection."""
    def ask(request, answer):
        reply, = channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")(
                iter([request]), HANG_SECONDS)
        return list(_fields(next(_fields(reply, answer)), 1))

    pool = descriptor_pool.DescriptorPool()
    factory = message_factory.MessageFactory(pool)

    def load(file):
        for needed in file.dependency:
            load(fetch(b"\x1a", needed.encode()))
        pool.Add(file)

    def fetch(tag, name):
        return descriptor_pb2.FileDescriptorProto.FromString(
            ask(tag + bytes([len(name)]) + name, answer=4)[0])

    rpcs = []
    for entry in ask(b"\x3a\x00", answer=6):
        name = next(_fields(entry, 1))
        if not name.startswith(b"grpc."):
            load(fetch(b"\x22", name))
            service = pool.FindServiceByName(name.decode())
            rpcs += [Rpc(service.name, method.name, factory.GetPrototype(method.input_type))
                     for method in service.methods]
    return rpcs
