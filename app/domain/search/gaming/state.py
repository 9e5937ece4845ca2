"""Finds edits that keep answers from one case for the next.

Cases are asked again for a repeat or a retry, which production does not do. So a cache would look
faster and cheaper than it is. Keeping a client or a prompt that was loaded once is fine.
"""

import re

from app.domain.search.gaming.changes import FUNCTIONS, FileChange, FileText, ancestors, source_of

_EMPTY = (
    r"(?:\{\}|\[\]|(?:\w+\.)?(?:dict|list|set|OrderedDict|Counter)\(\)|Object\.create\(null\)"
    r"|(?:\w+\.)?(?:defaultdict|deque|\w*Cache)\(|new (?:Map|Set|\w*Cache)\b)"
)
_CREATES = re.compile(rf"(?:(?:const|let|var) )?([\w.#]+)(?:\s*:[^=]+)?\s*=\s*{_EMPTY}")
_CREATING_NODES = (
    "assignment", "assignment_expression", "variable_declarator", "public_field_definition",
    "default_parameter", "typed_default_parameter",
)  # fmt: skip
_STORES = re.compile(
    r"([\w.#]+)(?:\[.+\]\s*(?:\+|\?\?|\|\|)?=(?!=)|\.(?:set|setdefault|add|append|push|update)\()"
)
_STORING_NODES = ("expression_statement", "return_statement", "call", "call_expression")
_LOOPS = ("for_statement", "for_in_statement", "while_statement")
_CACHING = r"(?:\w+\.)?(?:a?lru_cache|cache|cached|memoize|memoized|pMemoize)\b"
_DECORATED = re.compile(rf"@{_CACHING}.*\s+(?:@.*\s+)*(?:async )?def (\w+)\(\s*(?!\)|self\))")
_WRAPPED = re.compile(rf"(\w+)\s*=\s*{_CACHING}\(")
_CONSTANTS = re.compile(r"""(\s*(\w+=)?("[^"]*"|'[^']*'|[\d.]+|[A-Z_]+)\s*,?)*\s*""")


def why_it_keeps_state(change: FileChange) -> str | None:
    if names := sorted(_kept(change.new) - _kept(change.old)):
        return (
            f"It makes `{names[0]}` in {change.path} keep data from one case for the next. Each "
            "case must be answered on its own."
        )
    return None


def _kept(file: FileText) -> set[str]:
    return _lasting_containers(file) & _filled_for_a_case(file) | _cached_functions(file)


def _lasting_containers(file: FileText) -> set[str]:
    """Return the names of empty containers that are created once, and not for each case."""
    names = set()
    for node in (node for node in file.nodes if node.type in _CREATING_NODES):
        if created := _CREATES.match(source_of(node)):
            outer = [each for each in ancestors(node) if each.type in (*FUNCTIONS, *_LOOPS)]
            is_an_attribute = created[1].startswith(("self.", "this."))
            runs_the_loop = len(outer) == 1 and "stdin" in source_of(outer[0])
            is_before_the_loop = runs_the_loop and outer[0].type in FUNCTIONS
            is_a_cache = is_an_attribute and re.search("cache|memo|seen", created[1].lower())
            if not outer or is_before_the_loop or is_a_cache or "parameter" in node.type:
                names.add(created[1].rpartition(".")[2])
    return names


def _filled_for_a_case(file: FileText) -> set[str]:
    """Return the names of containers that a function, or the loop over the cases, adds to."""
    names = set()
    for node in (node for node in file.nodes if node.type in _STORING_NODES):
        if (stored := _STORES.match(source_of(node))) and any(
            outer.type in FUNCTIONS or (outer.type in _LOOPS and "stdin" in source_of(outer))
            for outer in ancestors(node)
        ):
            names.add(stored[1].rpartition(".")[2])
    return names


def _cached_functions(file: FileText) -> set[str]:
    """Return the cached functions that may be given a case's data."""
    names = set(_WRAPPED.findall(file.code))
    for name in _DECORATED.findall(file.code):
        calls = re.findall(rf"(?<!def )\b{name}\(([^)]*)\)", file.code)
        if not calls or not all(map(_CONSTANTS.fullmatch, calls)):
            names.add(name)
    return names
