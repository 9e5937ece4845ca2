"""Keeps the surfaces in recorded/, one member a line. Run this module to renew them."""

import json
from pathlib import Path

import click
import yaml

from tests.compat.breaks import breaks
from tests.compat.surface import named_shapes, surfaces

RECORDED = Path(__file__).with_name("recorded")
RENEW = "python -m tests.compat.snapshots"
# Objects that recur are written once, in this file, and named elsewhere.
_SHAPES = "shapes"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read(folder):
    files = {path.stem: yaml.load(path.read_text(), _LOADER) for path in folder.glob("*.yaml")}
    shapes = files.pop(_SHAPES, {})
    return {
        surface: {name: _expanded(members, shapes) for name, members in entries.items()}
        for surface, entries in files.items()
    }


def write(folder, current, shapes):
    names = {_fingerprint(members): name for name, members in sorted(shapes.items())[::-1]}
    used = {}

    def folded(members):
        kept, within = {}, None
        for path, facts in members.items():
            if within and path.startswith(within):
                continue
            inner = {
                it.removeprefix(path): members[it] for it in members if it.startswith(f"{path}.")
            }
            if inner and (name := names.get(_fingerprint(inner))):
                if name not in used:
                    used[name] = folded(inner)
                facts, within = facts | {"shape": name}, f"{path}."
            kept[path] = facts
        return kept

    files = {
        surface: {name: folded(members) for name, members in entries.items()}
        for surface, entries in current.items()
    }
    folder.mkdir(exist_ok=True)
    for name, entries in (files | {_SHAPES: used}).items():
        (folder / f"{name}.yaml").write_text(f"# Written by `{RENEW}`.\n{_as_yaml(entries)}")


def breaks_since(recorded, current):
    return [each for name, old in recorded.items() for each in breaks(old, current.get(name, {}))]


def _fingerprint(members):
    return json.dumps(members, sort_keys=True)


def _expanded(members, shapes, prefix=""):
    found = {}
    for path, facts in members.items():
        found[prefix + path] = {name: value for name, value in facts.items() if name != "shape"}
        if "shape" in facts:
            found |= _expanded(shapes[facts["shape"]], shapes, prefix + path)
    return found


class _Facts(dict):
    pass


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    def ignore_aliases(self, data):
        return True


_Dumper.add_representer(
    _Facts, lambda dumper, facts: dumper.represent_mapping("tag:yaml.org,2002:map", facts, True)
)


def _as_yaml(entries):
    lines = {
        name: {path: _Facts(facts) for path, facts in entries[name].items()}
        for name in sorted(entries)
    }
    return yaml.dump(lines, Dumper=_Dumper, sort_keys=False, width=10_000)


@click.command()
@click.option("--start-over", is_flag=True, help="Record breaks too. Only for what is unreleased.")
@click.option("--folder", type=Path, default=RECORDED, hidden=True)
def renew(start_over, folder):
    """Record the routes, tools, commands and settings of this checkout, unless one would break."""
    current = surfaces()
    if not start_over and (found := breaks_since(read(folder), current)):
        lines = "\n".join(found)
        raise click.ClickException(f"Nothing was recorded, since these would break:\n{lines}")
    write(folder, current, named_shapes())
    click.echo(f"Recorded {sum(map(len, current.values()))} entries in {folder}.")


if __name__ == "__main__":
    renew()
