import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["stdio legacy", "stdio auto", "http legacy", "http auto"])
def way(request):
    """Each transport, with the handshake and with the protocol that has none."""
    transport, mode = request.param.split()
    return {"transport": transport, "mode": mode}
