"""Lisp files on disk: which ones a path means, and which file provides a namespace."""

import copy
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from ptclisp.engine import RESERVED_NAMESPACES, Component, defined_name, read
from ptclisp.hints import did_you_mean

from ... import preludes
from ...kernel.application import Application
from ...kernel.documents.files import read_text
from ...kernel.documents.manifest import load_manifest
from ...kernel.documents.overrides import called, declared_namespace
from ...kernel.documents.project import load_project, nearest_project
from ...kernel.errors import KernelError
from .watching import Watched

_TEST_SUFFIX = "_test.clj"
_TEST_FOLDERS = ("test", "tests")
_SHIPPED = Path(preludes.__file__).parent


def is_test(path: Path) -> bool:
    return path.name.endswith(_TEST_SUFFIX)


def is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(_SHIPPED.resolve())


def shipped_examples(name: str) -> list[Path]:
    """A shipped prelude's own file, and its test file if it has one."""
    files = [_SHIPPED / f"{name}.clj", _SHIPPED / "tests" / f"{name}{_TEST_SUFFIX}"]
    return [file for file in files if file.exists()]


def replaced_prelude(source: str) -> str | None:
    """The shipped prelude with this source's namespace. Of two, the one that defines more of its names."""
    namespace = preludes.namespace_of(source)
    if namespace is None or namespace not in preludes.names():
        return None
    sources = {name: preludes.load(name).source for name in preludes.names() if name.startswith(namespace)}
    candidates = sorted(name for name, text in sources.items() if preludes.namespace_of(text) == namespace)
    own = _defined_names(source)
    return max(candidates, key=lambda name: len(own & _defined_names(sources[name])))


def _defined_names(source: str) -> set[str]:
    return {name for name in map(defined_name, read(source)) if name}


def find_files(paths: Iterable[str], *, tests: bool = False) -> list[Path]:
    """The `.clj` files that these files, directories and names of shipped preludes stand for.

    With `tests`, a file brings its `NAME_test.clj`, from beside it or from a `test` or `tests` there.
    """
    found: list[Path] = []
    for text in paths:
        path = Path(text)
        if os.path.isdir(text):
            for folder, folders, names in os.walk(path):
                folders[:] = sorted(name for name in folders if not name.startswith("."))
                found += (Path(folder, name) for name in sorted(names) if _is_source(name))
        elif os.path.exists(text):
            places = [path.parent / folder / (path.stem + _TEST_SUFFIX) for folder in (".", *_TEST_FOLDERS)]
            found += [path, *(place for place in places if tests and os.path.isfile(place))]
        elif text in preludes.names():
            found += shipped_examples(text) if tests else [_SHIPPED / f"{text}.clj"]
        else:
            near = [str(file) for file in _sources(path.parent)]
            hint = did_you_mean(text, [*near, *preludes.names()]) or " Name a .clj file or a directory."
            raise KernelError("file_not_found", f"{text} does not exist.{hint}")
    unique: dict[str, Path] = {}
    for path in found:
        unique.setdefault(os.path.realpath(path), path)
    return list(unique.values())


class Workspace:
    """Joins a file to the components that it calls. It reads each file once, so make one for each pass.

    A namespace is looked for among `swapped`, beside the file, in the manifest of the project around it,
    among `named`, and last among the shipped preludes.
    """

    def __init__(
        self, named: Sequence[Path] = (), swapped: Sequence[Path] = (), watched: Watched | None = None
    ) -> None:
        self.watched = watched or Watched()
        self._named = named
        self._texts = dict[Path, str]()
        self._folders: dict[Path, dict[str, Path]] = {}
        self._manifests: dict[Path | None, Application] = {None: Application()}
        self._swapped = {declared_namespace(self.text(path), path): path for path in swapped}

    def swapping(self, path: Path) -> "Workspace":
        """This workspace, with that file in use for its namespace."""
        workspace = copy.copy(self)
        workspace._swapped = {**self._swapped, declared_namespace(self.text(path), path): path}
        return workspace

    def text(self, path: Path) -> str:
        if path not in self._texts:
            self.watched.add(path)
            self._texts[path] = read_text(path, "reference_missing")
        return self._texts[path]

    def manifest(self, path: Path) -> Application:
        """The application of the project around this file, or an empty one."""
        # The package may be installed inside a project, which is no concern of its preludes.
        file = None if is_shipped(path) else nearest_project(path.parent)
        if file is not None and file not in self._manifests:
            self.watched.add(file)
            application = load_project(file).application
            self.watched.add(application)
            self._manifests[file] = load_manifest(application)
        return self._manifests[file]

    def subject(self, path: Path) -> Path | None:
        """The component that a file is, or that a test file is named after."""
        if not is_test(path):
            namespace = preludes.namespace_of(self.text(path))
            if namespace is None:
                return None
            return self._swapped.get(namespace, path) if is_shipped(path) else path
        name = path.name.removesuffix(_TEST_SUFFIX) + ".clj"
        above = []
        if path.absolute().parent.name in _TEST_FOLDERS:
            above.append(Path(os.path.normpath(path.parent / ".." / name)))
        places = [
            path.with_name(name),
            *above,
            *(file for file in self._named if file.name == name),
            _SHIPPED / name,
        ]
        found = next(filter(os.path.isfile, places), None)
        return found and self._swapped.get(preludes.namespace_of(self.text(found)) or "", found)

    def components(
        self, path: Path, namespaces: Iterable[str], subject: Path | None = None
    ) -> list[Component]:
        """The subject and these namespaces, with all that they call. A name that nothing provides is left
        for the compiler, which reports it in its place."""
        files: dict[str, Path | None] = {}
        own = preludes.namespace_of(self.text(subject)) if subject else None
        if own:
            files[own] = subject

        def provided(names: Iterable[str], caller: Path) -> list[str]:
            for name in names:
                if name not in files:
                    files[name] = self._provider(name, caller, path)
            return sorted(name for name in names if files[name])

        components: dict[str, Component] = {}
        pending = provided({*files, *namespaces}, path)
        for name in pending:
            file = files[name]
            if file and name not in components:
                needs = provided(called(self.text(file)) - {name}, file)
                components[name] = Component(name, self.text(file), tuple(needs), str(file))
                pending += needs
        return list(components.values())

    def _provider(self, namespace: str, caller: Path, origin: Path) -> Path | None:
        if namespace in RESERVED_NAMESPACES:
            return None
        # A shipped prelude's neighbours are the last resort for it, as they are for any other file.
        for folder in [origin.parent, *{caller.parent} - {_SHIPPED}]:
            if found := self._swapped.get(namespace) or self._beside(folder).get(namespace):
                return found
        application = self.manifest(caller if is_shipped(origin) else origin)
        listed = [application.components, *(mission.components for mission in application.missions.values())]
        files = [
            Path(item.file) for group in listed for item in group if not isinstance(item, str) and item.file
        ]
        return (self._beside(_SHIPPED) | self._among_named | self._index(files)).get(namespace)

    @cached_property
    def _among_named(self) -> dict[str, Path]:
        return self._index(self._named)

    def _beside(self, folder: Path) -> dict[str, Path]:
        if folder not in self._folders:
            self.watched.add(folder)
            self._folders[folder] = self._index(_sources(folder))
        return self._folders[folder]

    def _index(self, files: Iterable[Path]) -> dict[str, Path]:
        """Of two files with one namespace, the one that is named after it wins."""
        index: dict[str, Path] = {}
        for file in files:
            try:
                namespace = None if is_test(file) else preludes.namespace_of(self.text(file))
            except KernelError:
                continue  # it is reported if it is asked for by name
            if namespace and (namespace not in index or file.stem == namespace):
                index[namespace] = file
        return index


def _is_source(name: str) -> bool:
    return name.endswith(".clj") and not name.startswith(".")


def _sources(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if _is_source(name)]
    except OSError:
        return []
