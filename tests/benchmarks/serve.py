"""From an append to its push, with one WebSocket client and with 50."""

import socket
import time
from contextlib import ExitStack
from statistics import median

from tests.benchmarks.measure import Result, environment
from tests.support.logs import ClaudeLog
from tests.support.serving import serving

ROUNDS, APPENDS = 4, 25


def run(folder, options):
    log, tokens = (
        ClaudeLog(root=folder / ".claude").prompt().reply(1000),
        iter(range(10_000, 10**6)),
    )
    times = {1: [], 50: []}
    with serving(env=environment(folder)) as server:
        for count in [1, 50] * ROUNDS:
            with ExitStack() as stack:
                clients = [stack.enter_context(connected(server)) for _ in range(count)]
                for _ in range(APPENDS):
                    time.sleep(0.05)
                    mark, started = b'"tokens":%d' % (wanted := next(tokens)), time.perf_counter()
                    log.reply(wanted)
                    for client in clients:
                        seen = b""
                        while mark not in seen:
                            seen += client.recv(2**16)
                    times[count].append(time.perf_counter() - started)
    one, many = median(times[1]), median(times[50])
    detail = f"{many * 1000:.1f} ms to the last, against {one * 1000:.1f} ms"
    yield Result("Append to push, 50 clients against one", many / one, "x", 2, detail)


def connected(server):
    """A bare socket, so that the clients' own parsing is not what is timed."""
    client = socket.create_connection(("127.0.0.1", server.port))
    lines = [
        f"GET /ws/visualizer?token={server.token} HTTP/1.1",
        "Host: localhost",
        "Upgrade: websocket",
        "Connection: Upgrade",
        "Sec-WebSocket-Version: 13",
        f"Sec-WebSocket-Key: {'A' * 22}==",
    ]
    client.sendall("\r\n".join([*lines, "", ""]).encode())
    assert b" 101 " in client.recv(2**16)
    return client
