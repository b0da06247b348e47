"""A loopback web server with one document, for `url` sources."""

import contextlib
import http.server
import threading
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass
class Document:
    body: bytes
    content_type: str = "application/yaml"
    url: str = ""


@contextlib.contextmanager
def serve(body: bytes) -> Iterator[Document]:
    """Answers every GET with status 200 and whatever the document then holds."""
    document = Document(body)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            content = document.body
            self.send_response(200)
            self.send_header("Content-Type", document.content_type)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        document.url = f"http://127.0.0.1:{server.server_port}/app.yaml"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield document
        finally:
            server.shutdown()
