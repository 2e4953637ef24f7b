"""Listening on loopback, and showing the address."""

import socket
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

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
    with ExitStack() as stack:
        if browse and urlsplit(url).path != "/":
            # Other users can read a browser's command line, so a token goes there through a file.
            door = stack.enter_context(tempfile.NamedTemporaryFile("w", prefix="ptc-viewer-", suffix=".html"))
            print(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">', file=door, flush=True)
            url = Path(door.name).as_uri()
        if browse:  # some browsers keep the caller waiting until they quit
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        sys.stdout.flush()
        uvicorn.Server(config).run([listener])
