"""A library's IIIF server on loopback, and the documents that it publishes."""

import json
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CUT_SHORT = "cut short"


class Library(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.troubles = defaultdict(list)  # by path: what its next requests get instead
        self.requests = []  # of path, time and headers
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def publish(self, path, content):
        self.files[path] = content if isinstance(content, bytes) else json.dumps(content).encode()
        return self.url + path

    def times_of(self, path):
        return [moment for asked, moment, _ in self.requests if asked == path]

    def book_3(self, name, *canvases, **more):
        address = f"{self.url}/{name}/manifest"
        manifest = {"id": address, "type": "Manifest", "label": {"en": [name]}, "items": canvases}
        return self.publish(f"/{name}/manifest", manifest | more)

    def book_2(self, name, *canvases, **more):
        manifest = {"@id": f"{self.url}/{name}/manifest", "@type": "sc:Manifest", "label": name}
        manifest["sequences"] = [{"@type": "sc:Sequence", "canvases": canvases}]
        return self.publish(f"/{name}/manifest", manifest | more)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        library = self.server
        library.requests.append((self.path, time.monotonic(), self.headers))
        content = library.files.get(self.path, b"")
        trouble = (library.troubles[self.path] or [None]).pop(0)
        status, headers = trouble if isinstance(trouble, tuple) else (200 if content else 404, {})
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[:100] if trouble == CUT_SHORT else content)

    def log_message(self, *_):
        pass


def canvas_3(number, body, target="", **more):
    address = f"https://library.example/canvas/{number}"
    body = {"id": body, "type": "Image"} if isinstance(body, str) else body
    painting = {"motivation": "painting", "body": body, "target": address + target}
    canvas = {"id": address, "type": "Canvas", "width": 1000, "height": 2000}
    return canvas | {"items": [{"type": "AnnotationPage", "items": [painting]}]} | more


def canvas_2(number, resource, **more):
    address = f"https://library.example/canvas/{number}"
    resource = (
        {"@id": resource, "@type": "dctypes:Image"} if isinstance(resource, str) else resource
    )
    painting = {"motivation": "sc:painting", "resource": resource, "on": address}
    canvas = {"@id": address, "@type": "sc:Canvas", "width": 1000, "height": 2000}
    return canvas | {"images": [painting]} | more
