import os
from urllib.parse import quote

import pytest

from ptclisp.analysis import open_store


@pytest.fixture
def postgres():
    """The URL of a schema of its own, in the database that PTC_TEST_POSTGRES names."""
    url = os.environ.get("PTC_TEST_POSTGRES")
    if not url:
        pytest.skip("needs a PostgreSQL server, named in PTC_TEST_POSTGRES")
    import psycopg

    schema = f"test_{os.urandom(6).hex()}"
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options={quote(f'-csearch_path={schema}')}"
        database.execute(f"DROP SCHEMA {schema} CASCADE")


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
