"""Listening on loopback, and showing the address."""

import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from ..refusal import Refusal

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        message = f"cannot listen on {LOOPBACK}:{port}: {cause}. Choose another --port, or 0 for a free one."
        raise Refusal("viewer/port_unavailable", message) from None
    # Connections inherit this. Without it each reply waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: ASGIApp, listener: socket.socket, url: str, browse: bool) -> None:
    """Until Ctrl-C. There is no access log, because every path holds the token."""
    config = uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none")
    with tempfile.TemporaryDirectory(prefix="ptc-viewer-") as directory:
        if browse:
            # Other users can read a browser's command line, so a secret address goes there through a file.
            door = Path(directory, "open.html")
            door.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">')
            secret = url.count("/") > 3
            threading.Thread(
                target=webbrowser.open, args=[door.as_uri() if secret else url], daemon=True
            ).start()
        sys.stdout.flush()
        uvicorn.Server(config).run([listener])
