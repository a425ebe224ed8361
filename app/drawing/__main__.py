"""A drawing process. It holds one subject, and calls its methods as `processes` asks."""

import math
import os
import resource
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

from app.errors import ShapeseekError


def serve(parent: Connection) -> None:
    subject = None
    while True:
        kind, *content = parent.recv()
        if kind == "hold":
            subject = content.pop()
            continue
        method, arguments, seconds = content
        _, hard = resource.getrlimit(resource.RLIMIT_CPU)
        soft = math.ceil(time.process_time() + seconds)
        resource.setrlimit(resource.RLIMIT_CPU, (soft if hard < 0 else min(soft, hard), hard))
        try:
            parent.send(getattr(subject, method)(*arguments))
        except (ShapeseekError, MemoryError, OSError) as error:
            parent.send(error)
        except Exception as error:  # a library's own class may not survive pickling
            parent.send(ValueError(str(error)))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent may still be finishing a request
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        serve(Connection(int(sys.argv[1])))
    except EOFError, ConnectionError:
        os._exit(0)
