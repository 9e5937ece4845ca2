"""What a Python project requires, by pyproject.toml, requirements files, Pipfile or setup.py."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from app.integrations.manifests.repository import Repository, joined, table, upward

_PYPROJECT = "pyproject.toml"
_REQUIREMENTS_FILE = re.compile(r"requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt")
_FOR_DEVELOPMENT = re.compile(r"dev|test|doc|lint|build|\bci\b|constraint")
_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(\S+)")
_LOCAL = re.compile(r"(?:(?:-e|--editable)[\s=]*)?(\.[^\s\[]*)")


@dataclass
class PythonManifest:
    """What a Python project requires, and how it is installed."""

    folder: str
    # The file that names the dependencies, by its path in the repository.
    file: str = ""
    # The program that owns the lock file: uv or poetry.
    installer: str | None = None
    python: SpecifierSet = field(default_factory=SpecifierSet)
    # Direct dependencies from outside the repository.
    requirements: list[Requirement] = field(default_factory=list)
    # The locked version of each package, by its canonical name.
    pins: dict[str, str] = field(default_factory=dict)
    # The folders of the repository's own packages that it depends on.
    local_packages: list[str] = field(default_factory=list)
    # What pip should read itself, in place of `requirements`.
    pip_arguments: list[str] = field(default_factory=list)
    # Whether only a build can tell its dependencies.
    is_dynamic: bool = False


def nearest_python_manifest(repository: Repository, folder: str) -> PythonManifest | None:
    """Return the manifest in or above a folder."""
    found = (_read(repository, each) for each in upward(folder))
    return next(filter(None, found), None)


def import_roots(repository: Repository, folder: str) -> list[str]:
    """Return the folders from which the package in this folder is imported."""
    tool = table(repository.document(folder, _PYPROJECT, tomllib.loads), "tool")
    stated = [
        table(tool, "setuptools", "package-dir").get(""),
        *_list(table(tool, "setuptools", "packages", "find").get("where")),
        *(table(each).get("from") for each in _list(table(tool, "poetry").get("packages"))),
        *(
            posixpath.dirname(str(package))
            for package in _list(table(tool, "hatch", "build", "targets", "wheel").get("packages"))
        ),
    ]
    return [joined(folder, each) for each in ("", "src", *stated) if isinstance(each, str)]


def _read(repository: Repository, folder: str) -> PythonManifest | None:
    manifest = PythonManifest(folder)
    pyproject = repository.document(folder, _PYPROJECT, tomllib.loads)
    stated = table(pyproject, "project").get("requires-python")
    stated = stated or table(pyproject, "tool", "poetry", "dependencies").get("python")
    manifest.python = _specifier(stated)
    for reader in (_uv_lock, _poetry_lock, _requirements_files, _pipfile, _pyproject, _setup):
        if name := reader(repository, manifest):
            manifest.file = joined(folder, name)
            manifest.requirements = list(dict.fromkeys(manifest.requirements))
            return manifest
    return None


def _uv_lock(repository: Repository, manifest: PythonManifest) -> str | None:
    """Read uv.lock, which in a workspace lies at the root and lists each member."""
    if not repository.has(manifest.folder, _PYPROJECT):
        return None
    for root in (each for each in upward(manifest.folder) if repository.has(each, "uv.lock")):
        packages = _packages(repository.document(root, "uv.lock", tomllib.loads))
        for package in packages:
            if _local_folder(root, package) == manifest.folder:
                manifest.installer, manifest.pins = "uv", _pins(packages)
                _add_locked(manifest, root, packages, package, [], set())
                return posixpath.relpath(f"/{joined(root, 'uv.lock')}", f"/{manifest.folder}")
    return None


def _add_locked(
    manifest: PythonManifest,
    root: str,
    packages: list[dict[str, Any]],
    package: dict[str, Any],
    extras: list[str],
    seen: set[tuple[str, ...]],
) -> None:
    """Add the dependencies of one of the repository's own packages in uv.lock."""
    if (visit := (package["name"], *extras)) in seen:
        return
    seen.add(visit)
    optional = table(package, "optional-dependencies")
    groups = [package.get("dependencies"), *(optional.get(extra) for extra in extras)]
    for needed in (table(each) for group in groups for each in _list(group)):
        name, own_extras = needed.get("name"), _list(needed.get("extra"))
        locked = next((each for each in packages if each["name"] == name), {})
        if (local := _local_folder(root, locked)) is not None:
            manifest.local_packages.append(local)
            _add_locked(manifest, root, packages, locked, own_extras, seen)
            continue
        source = table(locked, "source")
        git = "git" in source and re.sub(r"(\?[^#]*)?#", "@", f"git+{source['git']}")
        url = git or source.get("url")
        _add(manifest, [_line(name, own_extras, f" @ {url} " if url else "", needed.get("marker"))])


def _local_folder(root: str, package: dict[str, Any]) -> str | None:
    source = table(package, "source")
    path = source.get("editable") or source.get("virtual") or source.get("directory")
    return joined(root, path) if isinstance(path, str) else None


def _poetry_lock(repository: Repository, manifest: PythonManifest) -> str | None:
    if not repository.has(manifest.folder, "poetry.lock") or not _pyproject(repository, manifest):
        return None
    lock = repository.document(manifest.folder, "poetry.lock", tomllib.loads)
    manifest.installer, manifest.pins = "poetry", _pins(_packages(lock))
    return "poetry.lock"


def _packages(lock: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in _list(lock.get("package")) if isinstance(table(each).get("name"), str)]


def _pins(packages: list[dict[str, Any]]) -> dict[str, str]:
    """Return the locked versions. A package with several, for several platforms, is left to pip."""
    versions: dict[str, set[str]] = {}
    for package in packages:
        source = table(package, "source")
        is_published = not source or "registry" in source or source.get("type") == "legacy"
        if is_published and "version" in package:
            versions.setdefault(canonicalize_name(package["name"]), set()).add(package["version"])
    return {name: min(found) for name, found in versions.items() if len(found) == 1}


def _requirements_files(repository: Repository, manifest: PythonManifest) -> str | None:
    prefix = f"{manifest.folder}/".lstrip("/")
    inside = (path.removeprefix(prefix) for path in repository.paths if path.startswith(prefix))
    names = sorted(filter(_REQUIREMENTS_FILE.fullmatch, inside), key=lambda name: (len(name), name))
    has_other = any(repository.has(manifest.folder, each) for each in (_PYPROJECT, "setup.py"))
    for_running = [name for name in names if not _FOR_DEVELOPMENT.search(name)]
    for name in for_running or ([] if has_other else names):
        manifest.pip_arguments = ["-r", name]
        _add_requirements_file(repository, manifest, joined(manifest.folder, name), set())
        return name
    return None


def _add_requirements_file(
    repository: Repository, manifest: PythonManifest, path: str, seen: set[str]
) -> None:
    seen.add(path)
    for written in re.sub(r"\\\r?\n", " ", repository.text("", path)).splitlines():
        line = re.split(r"(?:^|\s)#|\s--hash", written)[0].strip()
        if included := _INCLUDE.fullmatch(line):
            other = joined(posixpath.dirname(path), included[2])
            if other not in seen and included[1] in ("-r", "--requirement"):
                _add_requirements_file(repository, manifest, other, seen)
        elif local := _LOCAL.match(line):
            _add_local(repository, manifest, joined(manifest.folder, local[1]))
        else:
            _add(manifest, [line])


def _pipfile(repository: Repository, manifest: PythonManifest) -> str | None:
    if not repository.has(manifest.folder, "Pipfile"):
        return None
    pipfile = repository.document(manifest.folder, "Pipfile", tomllib.loads)
    _add_table(repository, manifest, manifest.folder, table(pipfile, "packages"))
    if version := table(pipfile, "requires").get("python_version"):
        manifest.python = _specifier(f"=={version}.*")
    lock = repository.document(manifest.folder, "Pipfile.lock", json.loads)
    for name, locked in table(lock, "default").items():
        if version := table(locked).get("version"):
            manifest.pins[canonicalize_name(name)] = str(version).lstrip("=")
    return "Pipfile"


def _pyproject(
    repository: Repository, manifest: PythonManifest, folder: str | None = None
) -> str | None:
    """Read pyproject.toml, unless it only configures tools such as a linter."""
    folder = manifest.folder if folder is None else folder
    pyproject = repository.document(folder, _PYPROJECT, tomllib.loads)
    project, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    if not project and not poetry:
        return None
    sources = {
        canonicalize_name(name): table(source)
        for name, source in table(pyproject, "tool", "uv", "sources").items()
    }
    for requirement in _parsed(_list(project.get("dependencies"))):
        source = sources.get(canonicalize_name(requirement.name), {})
        if "path" in source:
            _add_local(repository, manifest, joined(folder, str(source["path"])))
        elif source.get("workspace"):
            for member in _folders_of_package(repository, requirement.name):
                _add_local(repository, manifest, member)
        else:
            manifest.requirements.append(requirement)
    _add_table(repository, manifest, folder, table(poetry, "dependencies"))
    is_computed = "dependencies" in _list(project.get("dynamic")) and "dependencies" not in poetry
    if is_computed and folder == manifest.folder and not manifest.pip_arguments:
        manifest.is_dynamic, manifest.pip_arguments = True, ["."]
    return _PYPROJECT


def _folders_of_package(repository: Repository, name: str) -> Iterator[str]:
    for folder in repository.folders_with(_PYPROJECT):
        project = table(repository.document(folder, _PYPROJECT, tomllib.loads), "project")
        if canonicalize_name(str(project.get("name"))) == canonicalize_name(name):
            yield folder


def _setup(repository: Repository, manifest: PythonManifest) -> str | None:
    """Read setup.cfg and the literal values of setup.py, which is never run."""
    stated: dict[str | None, Any] = {}
    with suppress(configparser.Error, KeyError):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(repository.text(manifest.folder, "setup.cfg"))
        stated["install_requires"] = parser["options"]["install_requires"].splitlines()
        stated["python_requires"] = parser["options"]["python_requires"]
    has_script = repository.has(manifest.folder, "setup.py")
    if not stated and not has_script:
        return None
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(repository.text(manifest.folder, "setup.py"))):
            if isinstance(node, ast.keyword):
                with suppress(ValueError, TypeError):
                    stated[node.arg] = ast.literal_eval(node.value)
    manifest.python = _specifier(stated.get("python_requires"))
    if "install_requires" in stated:
        _add(manifest, _list(stated["install_requires"]))
    elif "install_requires" in repository.text(manifest.folder, "setup.py"):
        manifest.is_dynamic, manifest.pip_arguments = True, ["."]
    return "setup.py" if has_script else "setup.cfg"


def _add_local(repository: Repository, manifest: PythonManifest, folder: str) -> None:
    if folder not in manifest.local_packages and not folder.startswith(("..", "/")):
        manifest.local_packages.append(folder)
        _pyproject(repository, manifest, folder)


def _add_table(
    repository: Repository, manifest: PythonManifest, folder: str, dependencies: dict[str, Any]
) -> None:
    """Add dependencies in the form that Poetry and Pipenv share."""
    for name, stated in dependencies.items():
        options = stated if isinstance(stated, dict) else {"version": stated}
        if name == "python" or options.get("optional"):
            continue
        if "path" in options:
            _add_local(repository, manifest, joined(folder, str(options["path"])))
            continue
        version = str(_specifier(options.get("version")))
        if "git" in options:
            commit = next(filter(None, map(options.get, ("rev", "tag", "branch", "ref"))), "HEAD")
            version = f" @ git+{options['git']}@{commit} "
        _add(manifest, [_line(name, _list(options.get("extras")), version, options.get("markers"))])


def _specifier(stated: Any) -> SpecifierSet:
    """Read a range of versions, also in Poetry's notation. One that cannot be read allows all."""
    parts = []
    for part in re.sub(r"(?<=[\d*])\s+(?=[<>!=^~])", ",", str(stated or "")).split(","):
        if short := re.fullmatch(r"\s*([\^~])\s*(\d+(?:\.\d+)*)(\S*)\s*", part):
            numbers = [int(each) for each in short[2].split(".")]
            first = next((index for index, each in enumerate(numbers) if each), len(numbers) - 1)
            fixed = first if short[1] == "^" else min(1, len(numbers) - 1)
            limit = ".".join(map(str, [*numbers[:fixed], numbers[fixed] + 1]))
            parts += [f">={short[2]}{short[3]}", f"<{limit}"]
        else:
            parts.append(f"=={part.strip()}" if part.strip()[:1].isdigit() else part)
    try:
        return SpecifierSet(",".join(parts))
    except InvalidSpecifier:
        return SpecifierSet()


def _line(name: Any, extras: list[str], version: str, marker: Any) -> str:
    return f"{name}[{','.join(map(str, extras))}]{version}" + (f"; {marker}" if marker else "")


def _add(manifest: PythonManifest, lines: Iterable[Any]) -> None:
    manifest.requirements += _parsed(lines)


def _parsed(lines: Iterable[Any]) -> Iterator[Requirement]:
    for line in lines:
        with suppress(InvalidRequirement):
            yield Requirement(str(line).strip())


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []
