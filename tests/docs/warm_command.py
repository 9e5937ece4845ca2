"""The ratchet command without its second of imports: each call is a fork of one process.

`warm_command.py serve SOCKET` is that process, and `warm_command.py call SOCKET ARGUMENTS…` a call.
The fork gets the caller's streams, folder and environment.
"""

import json
import os
import socket
import sys
import traceback


def serve(address):
    from tests.docs.reference import commands

    commands()
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while True:
            with server.accept()[0] as caller:
                if os.fork() == 0:
                    caller.sendall(bytes([_run_for(caller)]))
                    os._exit(0)


def _run_for(caller):
    from app.core.settings import settings
    from app.interfaces.cli.main import main

    for number, stream in enumerate(socket.recv_fds(caller, 1, 3)[1]):
        os.dup2(stream, number)
    folder, variables, sys.argv = json.loads(caller.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    settings.cache_clear()
    try:
        main()
    except SystemExit as ending:
        return ending.code or 0
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
    return 70


def call(address, *arguments):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        request = [os.path.realpath("."), dict(os.environ), ["ratchet", *arguments]]
        server.sendall(f"{json.dumps(request)}\n".encode())
        sys.exit(server.recv(1)[0])


if __name__ == "__main__":
    {"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
