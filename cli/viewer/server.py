"""Listening, and showing the address."""

import errno
import socket
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from ..refusal import Refusal


def listen(address: IPv4Address | IPv6Address, port: int) -> socket.socket:
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        way_on = "Choose another --port, or 0 for a free one."
        if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
            way_on = "Give --listen an address of this machine."
        message = f"cannot listen on {_host(address)}:{port}: {cause}. {way_on}"
        raise Refusal("viewer/port_unavailable", message) from None
    # Connections inherit this. Without it each reply waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def origin(listener: socket.socket) -> str:
    """One that listens on every address is reached from here by loopback."""
    bound, port, *_ = listener.getsockname()
    address = ip_address(bound)
    if address.is_unspecified:
        address = ip_address("::1" if address.version == 6 else "127.0.0.1")
    return f"http://{_host(address)}:{port}"


def _host(address: IPv4Address | IPv6Address) -> str:
    return f"[{address}]" if address.version == 6 else str(address)


def serve(app: ASGIApp, listener: socket.socket, url: str, browse: bool) -> None:
    """Until Ctrl-C. There is no access log, because every path holds the token."""
    config = uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none")
    with ExitStack() as stack:
        if browse:
            # Other users can read a browser's command line, so the token goes there through a file.
            door = stack.enter_context(tempfile.NamedTemporaryFile("w", prefix="ptc-viewer-", suffix=".html"))
            print(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">', file=door, flush=True)
            # Some browsers keep the caller waiting until they quit.
            threading.Thread(target=webbrowser.open, args=[Path(door.name).as_uri()], daemon=True).start()
        sys.stdout.flush()
        uvicorn.Server(config).run([listener])
