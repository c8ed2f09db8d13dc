"""Serves a review on the loopback address, to whoever has its link."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock, Timeout
from flask import Flask, Response, abort, request
from waitress.server import create_server

from outland.errors import InputError
from outland.files import cache_folder
from outland.progress import show_progress
from outland.report.frame import render
from outland.review.actions import actions
from outland.review.pages import pages
from outland.review.review import Outdated, Review

_HOST = "127.0.0.1"
_LARGEST_REQUEST = 4_000_000  # bytes
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page holds the rest of its policy
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(review: Review, token: str) -> Flask:
    """The token starts every path. A cookie would also go to the other ports of the machine."""
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = [_HOST, "localhost"]
    app.extensions["review"] = review
    for blueprint in pages, actions:
        app.register_blueprint(blueprint, url_prefix=f"/{token}")

    @app.before_request
    def check_token() -> None:
        given = request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            abort(403, "Open the whole link that outland review has printed.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[bytes | dict[str, str], int]:
        status = 409 if isinstance(error, Outdated) else 500 if isinstance(error, OSError) else 400
        if request.blueprint == actions.name:
            return {"error": str(error)}, status
        page = render("review/fault.html", review.session.run, {}, live=True, tab="", fault=error)
        return page.encode(errors="replace"), status

    return app


def serve(review: Review, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` is given the link, once it works."""
    token, stop = secrets.token_urlsafe(18), Event()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # pictures do queue up
    app = make_app(review, token)
    app.before_request(show_progress)  # in each thread, since a search may start a download
    try:
        server = create_server(
            app,
            host=_HOST,
            port=port,
            threads=8,  # more than a browser's connections, so pictures never hold up an answer
            max_request_body_size=_LARGEST_REQUEST,
        )
    except OSError as error:
        raise InputError(
            f"The port {port} cannot be used ({error.strerror}); leave out --port."
        ) from error
    Thread(target=review.writer.keep_up, args=[stop], daemon=True).start()
    with suppress(KeyboardInterrupt):
        announce(f"http://{_HOST}:{server.effective_port}/{token}/")  # type: ignore[union-attr]
        server.run()
    stop.set()


@contextmanager
def only_reviewer(folder: Path) -> Iterator[None]:
    """The lock lies outside the folder, which is replaced whenever the run is written."""
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:24]
    try:
        lock = FileLock(cache_folder() / "reviews" / f"{name}.lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(
            f"{folder} is being reviewed already; use the link of that review, or stop it first."
        ) from error
    with lock:
        yield
