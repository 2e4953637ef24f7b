import pytest

from ptclisp.analysis import open_store


@pytest.fixture(params=["files", "postgres"])
def shared_journal(request):
    """What `open_store` takes as `journal`, for each store that processes can share."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@pytest.fixture(params=["memory", "files", "postgres"])
def store(request, tmp_path):
    if request.param == "memory":
        return open_store()
    journal = request.getfixturevalue("postgres") if request.param == "postgres" else None
    return open_store(tmp_path / "é store", journal=journal)
