"""The source of drafted runners, which runs in the user's project."""

import ast
from importlib.resources import files


def template(path: str) -> str:
    """Return the text of a template file."""
    return files(__package__).joinpath(path).read_text("utf-8")


def joined(names: list[str]) -> str:
    """Return these Python templates as one module, after the templates that they import."""
    imports: set[str] = set()
    bodies: dict[str, str] = {}

    def add(name: str) -> None:
        code = template(f"python/{name}.py")
        module = ast.parse(code)
        heads = [each for each in module.body if isinstance(each, ast.Import | ast.ImportFrom)]
        for head in heads:
            if not isinstance(head, ast.ImportFrom) or not head.level:
                imports.add(ast.unparse(head))
            elif head.module and head.module not in bodies:
                add(head.module)
        body = "\n".join(code.splitlines()[heads[-1].end_lineno :]).strip()
        bodies[name] = f"# {ast.get_docstring(module)}\n\n{body}"

    for name in names:
        add(name)
    ordered = sorted(imports, key=lambda line: ("__future__" not in line, line[0] == "f", line))
    return "\n\n\n".join(["\n".join(ordered), *bodies.values()])
