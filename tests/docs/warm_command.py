"""An `evodb` command that starts at once: a server has done the imports, and forks for each call.

Each call is still a process of its own, with the caller's folder, environment and streams.
"""

import gc
import importlib
import json
import os
import socket
import sys

CLIENT = """#!{python} -ISs
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv, os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(int(server.recv(8)))
"""
SLOW_MODULES = [
    "evodb.analytics.compare.analysis",
    "evodb.api.querying",
    "evodb.api.running",
    "evodb.cli.main",
    "evodb.runner.loop",
    "evodb.store.migrate",
]


def serve(address):
    """Returns only in a child, which is then ready to run a command. It ends when it is killed."""
    for name in SLOW_MODULES:
        importlib.import_module(name)
    importlib.import_module("evodb.sweeps.worker").warm_up()
    gc.freeze()
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while True:
            with server.accept()[0] as client:
                if not os.fork():
                    server.close()
                    return answer(client)


def answer(client):
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    with client.makefile() as request:
        sys.argv, folder, environment = json.loads(request.readline())
    command = os.fork()
    if command:
        client.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
        os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    serve(sys.argv[1])
    importlib.import_module("evodb.cli.main").main()
