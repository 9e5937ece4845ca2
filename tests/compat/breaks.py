"""Which differences between two surfaces would break a program written against the older."""

import operator

_LIMITS = (
    (operator.gt, ("minimum", "exclusiveMinimum", "minLength", "minItems")),
    (operator.lt, ("maximum", "exclusiveMaximum", "maxLength", "maxItems")),
)


def breaks(old, new):
    found = []
    for name, members in old.items():
        if name in new:
            found += [f"{name}: {each}" for each in _of_entry(members, new[name])]
        else:
            found.append(f"{name}: removed")
    return found


def _of_entry(old, new):
    for name, facts in old.items():
        if name in new:
            yield from (f"{name}: {each}" for each in _of_member(name, facts, new[name]))
        elif _has_parent(name, new):
            yield f"{name}: removed"
    for name, facts in new.items():
        # What a new optional object requires concerns no older program.
        is_new_input = name.startswith("in ") and name not in old and _has_parent(name, old)
        if is_new_input and facts.get("required"):
            yield f"{name}: new and required"


def _has_parent(name, members):
    return "." not in name or name.rpartition(".")[0] in members


def _of_member(name, old, new):
    changed = {"is": old.get("is") != new.get("is")}
    changed |= _narrowed(old, new) if name.startswith("in ") else _less_certain(old, new)
    for fact, is_break in changed.items():
        if is_break:
            yield f"{fact} was {old.get(fact, 'not set')}, and is {new.get(fact, 'not set')}"


def _narrowed(old, new):
    """An input must take all that it took, and mean the same when it is left out."""
    found = {
        "type": not _holds(new, old),
        "enum": "enum" in new and ("enum" not in old or _lost_values(old, new)),
        "default": not old.get("required") and old.get("default") != new.get("default"),
        "many": old.get("many") and not new.get("many"),
    }
    for fact in ("required", "closed", "format", "pattern"):
        found[fact] = fact in new and new[fact] != old.get(fact)
    for is_tighter, facts in _LIMITS:
        for fact in facts:
            found[fact] = fact in new and (fact not in old or is_tighter(new[fact], old[fact]))
    return found


def _less_certain(old, new):
    """A reply must keep what it promised. Its enums may grow, as its objects may."""
    return {
        "type": not _holds(old, new),
        "enum": "enum" in old and "enum" in new and _lost_values(old, new),
        "required": old.get("required") and not new.get("required"),
        "format": "format" in old and old["format"] != new.get("format"),
    }


def _lost_values(old, new):
    return any(value not in new["enum"] for value in old["enum"])


def _holds(wide, narrow):
    """Whether each type of `narrow` is one of `wide`. Without a type, any value fits."""
    if "type" not in wide or "type" not in narrow:
        return "type" not in wide
    types = set(wide["type"].split())
    return set(narrow["type"].split()) <= types | ({"integer"} if "number" in types else set())
