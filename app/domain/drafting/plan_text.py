"""The words of a plan. They name variables, and never give a value."""

from dataclasses import dataclass
from math import ceil

from app.config import AgentConfig
from app.conversations import Usage
from app.core.text import counted, first_of
from app.domain.drafting.draft import EvaluatorDraft
from app.domain.drafting.runners import RunnerChoice
from app.integrations.brains import cost_of, stated_prices

# What the estimate assumes before any case has run.
_CHARACTERS_A_TOKEN = 4
_INPUT_TOKENS, _REPLY_TOKENS, _TOKENS_A_TOOL = 150, 200, 80
_REQUESTS_WITH_TOOLS = 3
_SECONDS_A_REQUEST = 2
_MOST_NAMES = 30


@dataclass(frozen=True)
class PlanFacts:
    draft: EvaluatorDraft
    config: AgentConfig
    runner: RunnerChoice
    # Each tool, and whether it may change something.
    tools: dict[str, bool]


def plan_text(facts: PlanFacts) -> str:
    config = facts.config
    rows = {"Start": _start(facts)}
    if not config.is_prompt_only:
        rows |= {
            "Dependencies": f"{facts.draft.dependencies(config).description}.",
            "Files": _files(facts),
            "Variables": _variables(facts),
            "Tools": _tools(facts.tools),
        }
    rows |= {"Estimate": _estimate(facts), "Limits": _limits(facts.draft)}
    lines = [f"- {name}: {text}" for name, text in rows.items()]
    return "\n".join([f"The plan for {facts.draft.subject.name}:", *lines])


def _start(facts: PlanFacts) -> str:
    config, draft = facts.config, facts.draft
    if config.is_prompt_only:
        return f"the application is not run. Ratchet sends its prompt to {config.model}."
    served = f" Ratchet serves it {config.model}." if config.model else ""
    if not facts.runner.files:
        return f"`{config.run or config.callable}`, in a copy of the project.{served}"
    folder = draft.layout.start_folder
    place = "the project" if folder == "." else f"the project, from {folder}/"
    called = f"calls `{draft.subject.anchor or draft.subject.name}` in {draft.subject.path}"
    action = facts.runner.entry.action if facts.runner.entry else called
    kind = "a runner that the brain wrote" if facts.runner.is_worth_keeping else "a drafted runner"
    return f"{kind} {action}, in a copy of {place}.{served}"


def _files(facts: PlanFacts) -> str:
    found = facts.draft.env_files
    given = [
        f"{name} (with {first_of(found[name], _MOST_NAMES)})" if found.get(name) else name
        for name in facts.config.copy
    ]
    return (
        f"the committed ones, and {' and '.join(given)}." if given else "only the committed ones."
    )


def _variables(facts: PlanFacts) -> str:
    draft, config = facts.draft, facts.config
    granted, given = draft.granted_names(config.env), draft.given_names(config)
    sentences = [f"{', '.join(granted)}." if granted else "none from your shell."]
    if unset := [name for name in config.env if name not in given]:
        sentences.append(f"Not set: {', '.join(unset)}.")
    if lacking := [name for name in draft.example_variables if name not in given]:
        example = draft.layout.example_env_files[0]
        sentences.append(
            f"It does not get {first_of(lacking, _MOST_NAMES)}, which {example} lists."
        )
    return " ".join(sentences)


def _tools(tools: dict[str, bool]) -> str:
    if not tools:
        return "none was found in its code."
    sentences = ["they really run, for every case."]
    for is_write, heading in ((True, "May change something"), (False, "Only read")):
        if names := [name for name, writes in tools.items() if writes is is_write]:
            sentences.append(f"{heading}: {', '.join(names)}.")
    return " ".join(sentences)


def _estimate(facts: PlanFacts) -> str:
    draft = facts.draft
    runs = draft.planned_runs
    requests = runs * (_REQUESTS_WITH_TOOLS if facts.tools else 1)
    minutes = ceil(requests * _SECONDS_A_REQUEST / 60)
    time = f"up to {counted(runs, 'run')}, roughly {counted(minutes, 'minute')} one at a time"
    if not (model := facts.config.model or draft.subject.model):
        return f"{time}. Its model, and so its cost, is known after the first cases."
    tokens = draft.prompt_characters // _CHARACTERS_A_TOKEN + _INPUT_TOKENS
    tokens += _TOKENS_A_TOOL * len(facts.tools)
    prices = stated_prices(draft.stated_prices)
    price = prices.get(model) or prices.get(model.partition(":")[2])
    usage = Usage(tokens, _REPLY_TOKENS)
    cost = price.cost(usage) if price else cost_of(model, usage)
    if cost is None:
        return f"{time}. Ratchet knows no price for {model}."
    brain = " The brain's calls come on top." if draft.brain else ""
    return f"{time}, and roughly ${requests * cost:,.2f} on {model}.{brain}"


def _limits(draft: EvaluatorDraft) -> str:
    limits = draft.task.budget.limits
    stated = [
        limits.max_calls and counted(limits.max_calls, "run"),
        limits.max_cost_usd and f"${limits.max_cost_usd:,g}",
        limits.max_seconds and f"{limits.max_seconds:,g} s",
    ]
    return f"{', '.join(each for each in stated if each) or 'none'}."
