"""Shows how Go will run an agent, and asks first where a drafted run could do harm."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from math import ceil

from app.config import ALL_OTHER_TOOLS, DRAFTED_RUN, AgentConfig, Holding
from app.conversations import Usage
from app.core.text import counted, digest, first_of
from app.domain.datasets import Case
from app.domain.drafting.draft import EvaluatorDraft, Part, Unmeasurable
from app.domain.drafting.runners import RunnerChoice
from app.domain.drafting.tools import ToolSurvey
from app.domain.drafting.write_tools import (
    find_tools,
    has_nothing_to_hold,
    unknown_names_note,
    with_write_tools,
)
from app.domain.evaluation import Consent, Evaluation, telling_dry_run
from app.domain.execution import DryRun
from app.domain.tasks import Question
from app.integrations.brains import cost_of, stated_prices

PLAN_QUESTION = "plan"
_YES, _WITHOUT_ENV, _NO = "yes", "without-env", "no"

# What the estimate assumes before any case has run.
_CHARACTERS_A_TOKEN = 4
_INPUT_TOKENS, _REPLY_TOKENS, _TOKENS_A_TOOL = 150, 200, 80
_REQUESTS_WITH_TOOLS = 3
_SECONDS_A_REQUEST = 2
_MOST_NAMES = 30
_UNSEEN = (
    "in a dry run without a network, Ratchet saw no request to a model. If it sees none later, it "
    "cannot hold tools back, and they really run for every case."
)


@dataclass(frozen=True)
class PlannedTool:
    """A tool that a run can reach, and what Go does when the model calls it."""

    name: str
    may_write: bool
    is_held: bool


class RunPlan:
    """The plan for running an agent, and what a person has accepted of it."""

    def __init__(self, draft: EvaluatorDraft) -> None:
        self._draft = draft
        self._declared = draft.agent.declared
        self._consent = deepcopy(draft.remembered.consent) or Consent()
        self._shown: list[str] = []
        # Whether the gateway missed the model requests of the runner that is being tried.
        self._is_unseen = False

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
        """Show the plan, or ask for it. Return the config with its write tools and .env files."""
        draft, consent = self._draft, self._consent
        self._is_unseen = False
        if not config.is_prompt_only:
            is_drafted = self._declared.run == DRAFTED_RUN
            config = with_write_tools(config, self._survey(runner), is_drafted)
        if self._declared.run != DRAFTED_RUN or config.is_prompt_only:
            self._show(config, runner)
            return config
        offered = {
            name: variables
            for name, variables in draft.env_files.items()
            if name not in (*consent.refused_files, *self._declared.copy)
        }
        write_tools = list(config.live_tools)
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

    def confirm_holding(
        self, evaluation: Evaluation, runner: RunnerChoice, train: Sequence[Case], key: str
    ) -> None:
        """Make sure, before any case runs, that tools can be held. Otherwise ask a person.

        Raises InvalidInput if ratchet.toml lists a tool that the agent lacks.
        """
        draft, config, consent = self._draft, evaluation.config, self._consent
        if config.is_prompt_only:
            return
        survey, run = self._survey(runner), None
        if held := _held_tools(config, survey):
            draft.task.report("Checking that its tools can be held back")
            run = draft.task.step(key, lambda _: telling_dry_run(evaluation.dry_run, train), DryRun)
        if note := unknown_names_note(self._declared, survey, (run and run.offered) or ()):
            draft.task.announce("unknown tool", note)
        if not (run and run.is_unseen):
            return
        self._is_unseen = True
        # Whoever lists write tools relies on their being held, whatever the plan.
        is_accepted = draft.options.accept_plan and (
            self._declared.holding is Holding.NONE
            or has_nothing_to_hold(draft.source, self._declared, held, run)
        )
        if not is_accepted and not set(held) <= set(consent.write_tools):
            self._ask(config, runner, {}, held)
        # A list of write tools that has no code today may have some at the next Go.
        if not is_accepted or self._declared.holding is Holding.NONE:
            consent.write_tools = sorted({*consent.write_tools, *held})
            draft.consent = deepcopy(consent)
        self._show(config, runner)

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
            Question(f"{PLAN_QUESTION} {digest([offered, write_tools])}", text, choices)
        )
        if answer == _NO:
            raise Unmeasurable("The plan was declined, so the agent was not run.")
        return optional if answer == _WITHOUT_ENV else []

    def _show(self, config: AgentConfig, runner: RunnerChoice) -> None:
        """Announce the plan, and again whenever its start, setup, files or tools change."""
        start = _start(self._draft, config, runner)
        key = digest([start, config.setup, config.copy, config.write_tools, self._is_unseen])
        if self._shown[-1:] != [key]:
            self._shown.append(key)
            # Numbered, since a later round may return to an earlier runner.
            self._draft.task.announce(f"plan {len(self._shown)} {key}", self._text(config, runner))

    def rows(self, config: AgentConfig, runner: RunnerChoice) -> dict[str, str]:
        """Return each part of the plan in words, by its heading."""
        survey = ToolSurvey() if config.is_prompt_only else self._survey(runner)
        tools = _tools(config, survey, self._is_unseen)
        return _plan_rows(self._draft, config, runner, tools, len(survey.writes))

    def tools(self, config: AgentConfig, runner: RunnerChoice) -> list[PlannedTool]:
        """Return the tools that a run can reach, those that may write first."""
        if config.is_prompt_only:
            return []
        survey = self._survey(runner)
        writes, held = _write_tools(config, survey), _held_tools(config, survey)
        names = dict.fromkeys([*writes, *survey.writes])
        may_write = {*writes, *config.live_tools, *filter(survey.writes.get, survey.writes)}
        return [PlannedTool(name, name in may_write, name in held) for name in names]

    def _text(self, config: AgentConfig, runner: RunnerChoice) -> str:
        lines = [f"- {name}: {text}" for name, text in self.rows(config, runner).items()]
        return "\n".join([f"The plan for {self._draft.agent.name}:", *lines])

    def _survey(self, runner: RunnerChoice) -> ToolSurvey:
        """Find the tools that a run can reach. A runner's script may also run other agents."""
        draft = self._draft
        starts = [(runner.entry.path, ".".join(runner.entry.names))] if runner.entry else []
        written = runner.files if runner.is_worth_keeping else {}
        starts += [(path, "") for path in written]
        return draft.task.step(
            f"tool survey {digest([runner.origin, runner.callable, runner.files])}",
            lambda _: find_tools(draft.source, draft.agent, starts, written),
            ToolSurvey,
        )


def _write_tools(config: AgentConfig, survey: ToolSurvey) -> list[str]:
    """Return the write tools as the plan names them, also those that are known only at run time."""
    found = [name for name, writes in survey.writes.items() if writes]
    names = config.write_tools if config.holding is Holding.DECLARED else found + config.write_tools
    return [name for name in dict.fromkeys(names) if name != ALL_OTHER_TOOLS]


def _held_tools(config: AgentConfig, survey: ToolSurvey) -> list[str]:
    return replace(config, write_tools=_write_tools(config, survey)).held_tools


def _with_files(config: AgentConfig, files: list[str]) -> AgentConfig:
    return replace(config, copy=list(dict.fromkeys([*config.copy, *files])))


def _plan_rows(
    draft: EvaluatorDraft, config: AgentConfig, runner: RunnerChoice, tools: str, tool_count: int
) -> dict[str, str]:
    """Return the plan in words. They name variables, and never give a value."""
    rows = {"Start": _start(draft, config, runner)}
    if not config.is_prompt_only:
        rows |= {
            "Dependencies": f"{draft.dependencies(config).description}.",
            "Files": _files(draft, config),
            "Secrets": _variables(draft, config),
            "Tools": tools,
        }
    return rows | {"Estimate": _estimate(draft, config, tool_count), "Limits": _limits(draft)}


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
    kind = "a runner that Ratchet's model wrote" if runner.is_worth_keeping else "a drafted runner"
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
    sentences = [f"{', '.join(granted)}." if granted else "none."]
    if unset := [name for name in config.env if name not in given]:
        sentences.append(f"Not set: {', '.join(unset)}.")
    if lacking := [name for name in draft.example_variables if name not in given]:
        example = draft.layout.example_env_files[0]
        sentences.append(
            f"It does not get {first_of(lacking, _MOST_NAMES)}, which {example} lists."
        )
    return " ".join(sentences)


def _tools(config: AgentConfig, survey: ToolSurvey, is_unseen: bool) -> str:
    writes, held = _write_tools(config, survey), _held_tools(config, survey)
    reads = [name for name in survey.writes if name not in writes]
    if not writes and not reads:
        return "none was found in its code."
    if is_unseen or config.holding is Holding.NONE:
        first = _UNSEEN if is_unseen else "they really run, unless `write_tools` lists them."
        groups = {"May change something": writes, "Read-only": reads}
    else:
        first = "write tools are held back, so that their code does not run."
        live = [name for name in dict.fromkeys([*writes, *config.live_tools]) if name not in held]
        is_declared = config.holding is Holding.DECLARED
        unlisted = "Not listed, and run" if is_declared else "Read-only, so they run"
        groups = {"Held back": held, "Really run, as `live_tools`": live, unlisted: reads}
    listed = (f"{heading}: {', '.join(names)}." for heading, names in groups.items() if names)
    return " ".join([first, *listed])


def _estimate(draft: EvaluatorDraft, config: AgentConfig, tool_count: int) -> str:
    runs = draft.planned_runs
    requests = runs * draft.turns_a_run * (_REQUESTS_WITH_TOOLS if tool_count else 1)
    minutes = ceil(requests * _SECONDS_A_REQUEST / 60)
    time = f"up to {counted(runs, 'run')}, roughly {counted(minutes, 'minute')} one at a time"
    if not (model := config.model or draft.agent.model):
        return f"{time}. Its model, and so its cost, is known after the first cases."
    tokens = draft.prompt_characters // _CHARACTERS_A_TOKEN + _INPUT_TOKENS
    tokens += _TOKENS_A_TOOL * tool_count
    prices = stated_prices(draft.stated_prices)
    price = prices.get(model) or prices.get(model.partition(":")[2])
    usage = Usage(tokens, _REPLY_TOKENS)
    cost = price.cost(usage) if price else cost_of(model, usage)
    if cost is None:
        return f"{time}. Ratchet knows no price for {model}."
    brain = " Calls of Ratchet's model come on top." if draft.brain else ""
    return f"{time}, and roughly ${requests * cost:,.2f} on {model}.{brain}"


def _limits(draft: EvaluatorDraft) -> str:
    limits = draft.task.budget.limits
    stated = [
        limits.max_calls and counted(limits.max_calls, "run"),
        limits.max_cost_usd and f"${limits.max_cost_usd:,g}",
        limits.max_seconds and f"{limits.max_seconds:,g} s",
    ]
    return f"{', '.join(each for each in stated if each) or 'none'}."
