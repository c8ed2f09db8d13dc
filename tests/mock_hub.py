"""A model hub on this machine that serves one folder under every name."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub, path = self.server, unquote(urlparse(self.path).path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        commit = (re.search("[0-9a-f]{40}", path) or ["1" * 40])[0]
        files = {file.name: file.read_bytes() for file in hub.folder.iterdir() if file.is_file()}
        status, name = 200, path.rpartition("/")[2]
        if "/tree/" in path or "/paths-info/" in path:
            sizes = {name: len(content) for name, content in files.items()} | hub.claimed_sizes
            listed = [{"type": "file", "path": n, "size": s, "oid": n} for n, s in sizes.items()]
            body = json.dumps(listed).encode()
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "a/b", "sha": commit, "siblings": siblings}).encode()
        elif name not in files:
            status, body = 404, b""
        elif (part := re.findall(r"\d+", self.headers.get("Range", ""))) and hub.serves_parts:
            status, body = 206, files[name][int(part[0]) : int(part[1]) + 1][: hub.longest_part]
        else:
            body = files[name]
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command != "HEAD":
            hub.sent.append((name, len(body)))
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, home):
    """`env` points a process at it, with empty caches in `home`. `sent` lists names and sizes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.folder, hub.sent, hub.claimed_sizes = folder, [], {}
        hub.serves_parts, hub.longest_part = True, None
        hub.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_ASSETS_CACHE": str(home / "assets"),
            "HF_HUB_OFFLINE": "0",
            "OUTLAND_CACHE": str(home / "outland"),
        }
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.shutdown()
