"""The kinds of channel, and what each needs."""

from app.integrations.notifiers.notifier import Notifier, Target
from app.integrations.notifiers.slack import SLACK
from app.integrations.notifiers.telegram import TELEGRAM
from app.integrations.notifiers.webhook import WEBHOOK

NOTIFIERS = {notifier.kind: notifier for notifier in (TELEGRAM, SLACK, WEBHOOK)}
# A URL may also end in an ordinary word.
_SHORTEST_SECRET_ENDING = 16


def tidied(given: Target) -> Target:
    """Return a target without blank values, and without the line breaks that pasting brings."""
    return {name: value.strip() for name, value in given.items() if value.strip()}


def problems(notifier: Notifier, target: Target) -> dict[str, str]:
    """Return what is wrong with a target, by field."""
    foreign = set(target) - {field.name for field in notifier.fields}
    found = dict.fromkeys(sorted(foreign), f"A {notifier.kind} channel takes none.")
    for field in notifier.fields:
        if field.name not in target and field.required:
            found[field.name] = f"A {notifier.kind} channel needs it."
        elif field.name in target and (problem := field.problem(target[field.name])):
            found[field.name] = problem
    return found


def secrets_of(notifier: Notifier, target: Target) -> list[str]:
    """Return each credential of a target, and its last part, which other spellings share."""
    values = [target[one.name] for one in notifier.fields if one.is_secret and one.name in target]
    endings = [value.rpartition("/" if "/" in value else ":")[2] for value in values]
    return values + [ending for ending in endings if len(ending) >= _SHORTEST_SECRET_ENDING]
