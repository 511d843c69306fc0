"""A proxy between coldshard and the tests' PostgreSQL, which breaks a connection at COMMIT."""
import socket
import threading
from contextlib import suppress


def _messages(client):
    """What a client sends: its start-up message, then those that begin with a type."""
    stream = client.makefile("rb")
    header_size = 4
    while len(header := stream.read(header_size)) == header_size:
        yield header + stream.read(int.from_bytes(header[-4:], "big") - 4)
        header_size = 5


class CommitCutter:
    """`cut` arms it, for the next transaction that runs a statement which contains `text`."""

    LOST = "the commit is lost"
    UNANSWERED = "the commit is run, and its answer lost"
    STUCK = "the server is left waiting for the commit"

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._armed = (None, None, None)
        self.port = self._listener.getsockname()[1]
        self.cuts = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def cut(self, text, how, *, times=1, then=lambda: None):
        """`then` is called just before the client learns of the cut."""
        self._left = times
        self._armed = (text.encode(), how, then)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._server_port))
                self._sockets += [client, server]
                for each in client, server:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                muted, committed = threading.Event(), threading.Event()
                for relay in self._relay_requests, self._relay_answers:
                    threading.Thread(target=relay, args=(client, server, muted, committed),
                                     daemon=True).start()

    @staticmethod
    def _relay_answers(client, server, muted, committed):
        withheld = b""
        with suppress(OSError):
            while answer := server.recv(65536):
                if not muted.is_set():
                    client.sendall(answer)
                elif b"COMMIT\0" in (withheld := withheld + answer):
                    committed.set()
            client.shutdown(socket.SHUT_RDWR)

    def _relay_requests(self, client, server, muted, committed):
        statements, doomed = {}, False
        with suppress(OSError):
            for message in _messages(client):
                kind, fields = message[:1], message[5:].split(b"\0")
                text, how, then = self._armed
                if kind == b"P":
                    statements[fields[0]] = fields[1]
                elif kind == b"B" and text and self._left:
                    doomed |= text in statements[fields[1]]
                    if doomed and statements[fields[1]] == b"COMMIT":
                        self._left -= 1
                        if how != self.UNANSWERED:
                            break
                        muted.set()
                server.sendall(message)
                if kind == b"S" and muted.is_set():
                    committed.wait()
                    break
            else:
                server.shutdown(socket.SHUT_RDWR)
                return
            self.cuts += 1
            then()
            client.shutdown(socket.SHUT_RDWR)
            if how != self.STUCK:
                server.shutdown(socket.SHUT_RDWR)
