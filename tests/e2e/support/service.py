"""A small service: service.py FILE PORT [SECONDS].

It reads FILE at its start and SECONDS after each SIGHUP, and serves what it has read: with status
500 if that has the word `bad`. It writes its id to `pid`, and a line to `loads` for each reading.
"""

import http.server
import os
import signal
import sys
import threading
from pathlib import Path

file, port = Path(sys.argv[1]), int(sys.argv[2])
delay = float(sys.argv[3]) if len(sys.argv) > 3 else 0
loaded = ""


def load() -> None:
    global loaded
    loaded = file.read_text() if file.exists() else loaded
    with open("loads", "a") as loads:
        print(loaded.strip(), file=loads)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:  # noqa: N802
        body = loaded.encode()
        self.send_response(500 if b"bad" in body else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


signal.signal(signal.SIGHUP, lambda *_: threading.Timer(delay, load).start())
load()
server = http.server.HTTPServer(("127.0.0.1", port), Handler)
Path("pid").write_text(str(os.getpid()))
server.serve_forever(0.02)
