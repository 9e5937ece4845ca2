"""Shows how Go will run an agent, and asks first where a drafted run could do harm."""

from copy import deepcopy
from dataclasses import dataclass, replace
from math import ceil

from app.config import DRAFTED_RUN, AgentConfig
from app.conversations import Usage
from app.core.text import counted, digest, first_of
from app.domain.drafting.draft import EvaluatorDraft, Part, Unmeasurable
from app.domain.drafting.runners import RunnerChoice
from app.domain.drafting.tools import tools_reached
from app.domain.evaluation import Consent
from app.domain.execution import write_files
from app.domain.tasks import Question
from app.integrations.brains import cost_of, stated_prices
from app.scanner import Codebase
from app.syntax import language_of

_YES, _WITHOUT_ENV, _NO = "yes", "without-env", "no"

# What the estimate assumes before any case has run.
_CHARACTERS_A_TOKEN = 4
_INPUT_TOKENS, _REPLY_TOKENS, _TOKENS_A_TOOL = 150, 200, 80
_REQUESTS_WITH_TOOLS = 3
_SECONDS_A_REQUEST = 2
_MOST_NAMES = 30


@dataclass(frozen=True)
class _Tools:
    # Each tool's name, and whether it may change something.
    tools: list[tuple[str, bool]]


class RunPlan:
    """The plan for running an agent, and what a person has accepted of it."""

    def __init__(self, draft: EvaluatorDraft) -> None:
        self._draft = draft
        self._declared = draft.agent.declared
        self._consent = deepcopy(draft.remembered.consent) or Consent()
        self._shown: list[str] = []

    @property
    def refused_files(self) -> list[str]:
        """The .env files that a person chose not to give the agent."""
        return [name for name in self._consent.refused_files if name in self._draft.env_files]

    def accept_refused_files(self) -> None:
        """Give the agent the .env files that were refused earlier."""
        self._consent.env_files |= {
            name: self._draft.env_files[name] for name in self.refused_files
        }
        self._consent.refused_files = []

    def agree(self, config: AgentConfig, runner: RunnerChoice) -> AgentConfig:
        """Show the plan, or ask for it. Return the config with the .env files that it grants."""
        draft, consent = self._draft, self._consent
        if self._declared.run != DRAFTED_RUN or config.is_prompt_only:
            self._show(config, runner)
            return config
        offered = {
            name: variables
            for name, variables in draft.env_files.items()
            if name not in (*consent.refused_files, *self._declared.copy)
        }
        write_tools = [name for name, writes in self._tools(runner).items() if writes]
        # What a script does before it reaches the agent is as unknown as a foreign tool.
        if runner.entry and runner.entry.runs_a_program:
            write_tools.append(runner.entry.path)
        has_grown = not set(write_tools) <= set(consent.write_tools) or any(
            name not in consent.env_files or not set(variables) <= set(consent.env_files[name])
            for name, variables in offered.items()
        )
        if has_grown and not draft.options.accept_plan:
            refused = self._ask(_with_files(config, list(offered)), runner, offered, write_tools)
            consent.refused_files += refused
            offered = {name: names for name, names in offered.items() if name not in refused}
        consent.env_files = offered
        consent.write_tools = sorted({*consent.write_tools, *write_tools})
        draft.consent = deepcopy(consent)
        if offered:
            draft.parts[Part.COPY] = f"The agent was given {' and '.join(offered)}."
        config = _with_files(config, list(offered))
        self._show(config, runner)
        return config

    def _ask(
        self,
        config: AgentConfig,
        runner: RunnerChoice,
        offered: dict[str, list[str]],
        write_tools: list[str],
    ) -> list[str]:
        """Return the files that the person would rather not give."""
        # A committed file is part of the code, and lies in every worktree.
        optional = [name for name in offered if self._draft.text_of(name) == ""]
        choices = {
            _YES: "Run it as planned",
            **({_WITHOUT_ENV: f"Run it without {' and '.join(optional)}"} if optional else {}),
            _NO: "Stop here",
        }
        text = f"{self._text(config, runner)}\nGo on?"
        answer = self._draft.task.ask(
            Question(f"plan {digest([offered, write_tools])}", text, choices)
        )
        if answer == _NO:
            raise Unmeasurable("The plan was declined, so the agent was not run.")
        return optional if answer == _WITHOUT_ENV else []

    def _show(self, config: AgentConfig, runner: RunnerChoice) -> None:
        """Announce the plan, and again whenever its start, setup, files or tools change."""
        start = _start(self._draft, config, runner)
        key = digest([start, config.setup, config.copy, self._consent.write_tools])
        if self._shown[-1:] != [key]:
            self._shown.append(key)
            # Numbered, since a later round may return to an earlier runner.
            self._draft.task.announce(f"plan {len(self._shown)} {key}", self._text(config, runner))

    def _text(self, config: AgentConfig, runner: RunnerChoice) -> str:
        tools = {} if config.is_prompt_only else self._tools(runner)
        return _plan_text(self._draft, config, runner, tools)

    def _tools(self, runner: RunnerChoice) -> dict[str, bool]:
        name = f"tools {digest([runner.origin, runner.callable, runner.files])}"
        return dict(self._draft.task.step(name, lambda _: self._find_tools(runner), _Tools).tools)

    def _find_tools(self, runner: RunnerChoice) -> _Tools:
        """Find the tools that a run can reach. A runner's script may also run other agents."""
        source, agent = self._draft.source, self._draft.agent
        starts = [(agent.path or "", agent.anchor)]
        if runner.entry:
            starts.append((runner.entry.path, ".".join(runner.entry.names)))
        written = runner.files if runner.is_worth_keeping else {}
        starts += [(path, "") for path in written]
        tools: dict[str, bool] = {}
        if starts := [(path, anchor) for path, anchor in starts if language_of(path)]:
            with source.worktree(source.base.revision) as folder:
                write_files(folder, written)
                codebase = Codebase(folder, source.name)
                for path, anchor in dict.fromkeys(starts):
                    for name, writes in tools_reached(codebase, path, anchor).items():
                        tools[name] = writes or tools.get(name, False)
        # Where only the scanner sees tools, as in a YAML file, their code is unknown.
        return _Tools(list((tools or dict.fromkeys(agent.tools, True)).items()))


def _with_files(config: AgentConfig, files: list[str]) -> AgentConfig:
    return replace(config, copy=list(dict.fromkeys([*config.copy, *files])))


def _plan_text(
    draft: EvaluatorDraft, config: AgentConfig, runner: RunnerChoice, tools: dict[str, bool]
) -> str:
    """Return the plan in words. They name variables, and never give a value."""
    rows = {"Start": _start(draft, config, runner)}
    if not config.is_prompt_only:
        rows |= {
            "Dependencies": f"{draft.dependencies(config).description}.",
            "Files": _files(draft, config),
            "Variables": _variables(draft, config),
            "Tools": _tools(tools),
        }
    rows |= {"Estimate": _estimate(draft, config, tools), "Limits": _limits(draft)}
    lines = [f"- {name}: {text}" for name, text in rows.items()]
    return "\n".join([f"The plan for {draft.agent.name}:", *lines])


def _start(draft: EvaluatorDraft, config: AgentConfig, runner: RunnerChoice) -> str:
    if config.replay:
        return f"the application is not run. Ratchet replays its traces on {config.model}."
    if config.is_prompt_only:
        return f"the application is not run. Ratchet sends its prompt to {config.model}."
    served = f" Ratchet serves it {config.model}." if config.model else ""
    if not runner.files:
        return f"`{config.run or config.callable}`, in a copy of the project.{served}"
    folder = draft.layout.start_folder
    place = "the project" if folder == "." else f"the project, from {folder}/"
    called = f"calls `{draft.agent.anchor or draft.agent.name}` in {draft.agent.path}"
    action = runner.entry.action if runner.entry else called
    kind = "a runner that the brain wrote" if runner.is_worth_keeping else "a drafted runner"
    return f"{kind} {action}, in a copy of {place}.{served}"


def _files(draft: EvaluatorDraft, config: AgentConfig) -> str:
    found = draft.env_files
    given = [
        f"{name} (with {first_of(found[name], _MOST_NAMES)})" if found.get(name) else name
        for name in config.copy
    ]
    return (
        f"the committed ones, and {' and '.join(given)}." if given else "only the committed ones."
    )


def _variables(draft: EvaluatorDraft, config: AgentConfig) -> str:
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


def _estimate(draft: EvaluatorDraft, config: AgentConfig, tools: dict[str, bool]) -> str:
    runs = draft.planned_runs
    requests = runs * (_REQUESTS_WITH_TOOLS if tools else 1)
    minutes = ceil(requests * _SECONDS_A_REQUEST / 60)
    time = f"up to {counted(runs, 'run')}, roughly {counted(minutes, 'minute')} one at a time"
    if not (model := config.model or draft.agent.model):
        return f"{time}. Its model, and so its cost, is known after the first cases."
    tokens = draft.prompt_characters // _CHARACTERS_A_TOKEN + _INPUT_TOKENS
    tokens += _TOKENS_A_TOOL * len(tools)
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
