"""The journals of a project or a bare store, wherever its host file keeps them."""

from ...kernel.documents.project import Project
from ..locations import Home
from ..store.files import StrPath
from ..store.publication.layout import JOURNALS
from .stores import RunStore, open_journals


def home_store(
    home: Home,
    journal: StrPath | None = None,
    host_config: StrPath | None = None,
    env_file: StrPath | None = None,
) -> RunStore:
    place = journal or hosted_journal(home.project, host_config, env_file) or home.root / JOURNALS
    return RunStore(open_journals(place))


def hosted_journal(
    project: Project | None, host_config: StrPath | None, env_file: StrPath | None
) -> str | None:
    """The URL, with its password, that the project's host file or the one given in its place names."""
    if project:
        host_config = project.host if host_config is None else host_config
        env_file = project.env_file if env_file is None else env_file
    if host_config is None:
        return None
    from ...kernel.documents.host import load_journal_address

    address = load_journal_address(host_config, env_file)
    return address and address.with_password()
