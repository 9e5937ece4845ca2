"""Prepares the replay of recorded requests, for an application that cannot be started."""

from collections import Counter
from dataclasses import replace

from app.config import CONFIG_FILE, AgentConfig
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.model_names import EXAMPLE_CHEAP_MODEL, ModelName
from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain.datasets import all_cases
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.execution import changes_between, substituted

REPLAY = "replay"
NO_RECORDINGS = (
    "A replay needs cases from traces that hold the model's requests, and these cases have none. "
    f"{NextStep.MAKE_CASES_FROM_TRACES.link('Make cases from traces')}."
)


def with_replay(draft: EvaluatorDraft, config: AgentConfig) -> AgentConfig:
    """Return the config with a model, and with only the slots that the recordings hold.

    Raises InvalidInput if most recordings are not of the committed prompts.
    """
    assert draft.dataset
    with transaction() as session:
        cases = all_cases(session, draft.dataset)
    if not (recordings := [case.recorded_requests for case in cases if case.recorded_requests]):
        raise InvalidInput(NO_RECORDINGS)
    described = {address: draft.agent.roles[address] for address in draft.agent.descriptions}
    config = replace(config, replayed_slots=described)
    unchanged = changes_between(config, draft.source.read, draft.source.read)
    found = [substituted(recording, unchanged)[1] for recording in recordings]
    if (fitting := sum(map(bool, found))) <= len(cases) / 2:
        raise InvalidInput(
            f"Only {fitting:,} of the {counted(len(cases), 'case')} hold a prompt of "
            f"{draft.agent.name} as it is committed, with values that its variables can be read "
            "from. A replay could not put a candidate in its place. "
            f"{NextStep.MAKE_CASES_FROM_TRACES.link('Make cases from traces of this revision')}, "
            f"or check `prompts` in {CONFIG_FILE}."
        )
    held = set[str]().union(*found)
    sentences = ["Recorded requests were replayed."]
    if fitting < len(cases):
        sentences.append(
            f"No committed prompt was found in {counted(len(cases) - fitting, 'case')}, on which "
            "both sides therefore run alike."
        )
    if missing := [address for address in config.prompts if address not in held]:
        sentences.append(f"No recording holds {', '.join(missing)}, which stays as it is.")
    models = Counter(recording.model for recording in recordings if recording.model)
    recorded = next((name for name, _ in models.most_common(1)), None)
    model = config.model or _ask_for_model(draft, recorded)
    if recorded and recorded != ModelName.parse(model).name:
        sentences.append(f"The traces ran on {recorded}, and the replay on {model}.")
    draft.parts[Part.REPLAY] = " ".join(sentences)
    draft.task.announce("replay", draft.parts[Part.REPLAY])
    return replace(
        config,
        model=model,
        prompts=[address for address in config.prompts if address in held],
        replayed_slots={address: role for address, role in described.items() if address in held},
    )


def _ask_for_model(draft: EvaluatorDraft, recorded: str | None) -> str:
    """Ask which model replays. The brain's would measure another agent than the user's."""
    known = f"Its traces name {recorded}. " if recorded else ""
    question = (
        f"Which model should answer the replayed requests of {draft.agent.name}? {known}Name the "
        f"one that production uses with its provider, such as openai:{EXAMPLE_CHEAP_MODEL}."
    )
    model = draft.reuse(Part.MODEL) or draft.ask_until("replay model", question, ModelName.parse)
    draft.parts[Part.MODEL] = f"The replay ran on {model}."
    return str(model)
