"""Shows how Go will run an agent, and asks first where a drafted run could do harm."""

from copy import deepcopy
from dataclasses import replace

from app.config import AgentConfig
from app.core.database import Json
from app.core.text import digest
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.plan_text import PlanFacts, plan_text
from app.domain.drafting.runners import RunnerChoice
from app.domain.drafting.tools import tools_reached
from app.domain.evaluation import Consent
from app.domain.execution import write_files
from app.domain.tasks import Question
from app.scanner import DRAFTED_RUN, Codebase
from app.syntax import language_of

_YES, _WITHOUT_ENV, _NO = "yes", "without-env", "no"


class PlanDeclined(Exception):
    """A person chose to stop before the agent ran."""


class RunPlan:
    def __init__(self, draft: EvaluatorDraft) -> None:
        self._draft = draft
        self._declared = draft.subject.declared
        self._consent = deepcopy(draft.remembered.consent) or Consent()

    @property
    def refused_files(self) -> list[str]:
        return [name for name in self._consent.refused_files if name in self._draft.env_files]

    def accept_refused_files(self) -> None:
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
            raise PlanDeclined("The plan was declined, so the agent was not run.")
        return optional if answer == _WITHOUT_ENV else []

    def _show(self, config: AgentConfig, runner: RunnerChoice) -> None:
        """Show it again for other files or tools, for the brain's runner, or the prompt alone."""
        tools = self._consent.write_tools
        key = digest([config.is_prompt_only, runner.is_worth_keeping, config.copy, tools])
        self._draft.task.announce(f"plan {key}", self._text(config, runner))

    def _text(self, config: AgentConfig, runner: RunnerChoice) -> str:
        tools = {} if config.is_prompt_only else self._tools(runner)
        return plan_text(PlanFacts(self._draft, config, runner, tools))

    def _tools(self, runner: RunnerChoice) -> dict[str, bool]:
        name = f"tools {digest([runner.origin, runner.callable, runner.files])}"
        return dict(self._draft.task.step(name, lambda _: self._find_tools(runner))["tools"])

    def _find_tools(self, runner: RunnerChoice) -> Json:
        """A runner may start a script or a function that also runs other agents."""
        source, subject = self._draft.source, self._draft.subject
        starts = [(subject.path or "", subject.anchor)]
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
        return {"tools": list((tools or dict.fromkeys(subject.tools, True)).items())}


def _with_files(config: AgentConfig, files: list[str]) -> AgentConfig:
    return replace(config, copy=list(dict.fromkeys([*config.copy, *files])))
