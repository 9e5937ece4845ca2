"""How far an install is set up: its project, its agents, and the model that tasks get."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import urlsplit
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.broker import Queue
from app.core.encryption import keyed_digest
from app.core.errors import Conflict
from app.core.model_names import DEFAULT_LOCAL_MODEL, EXAMPLE_MODELS, ModelName, ModelProvider
from app.core.settings import settings
from app.core.typed_json import from_json
from app.domain.agents import Agent
from app.domain.preferences import Preferences
from app.domain.projects import Project
from app.domain.tasks import DETECT, FIX, MODEL_TEST, OPTIMIZE, ModelTestInput, Task, submit
from app.integrations.brains import stated_prices

_AGENTS_OFFERED = 5


@dataclass(frozen=True)
class ModelInForce:
    """The model that a task gets when its request names none. See `ModelChoiceSchema`."""

    source: str
    model: str | None
    url: str | None
    has_key: bool
    environment_model: str | None
    test: Task | None
    input_price: float | None = None
    output_price: float | None = None
    set_by: str | None = None
    set_at: datetime | None = None
    default_local_model: str = DEFAULT_LOCAL_MODEL
    example_models: dict[ModelProvider, str] = field(default_factory=EXAMPLE_MODELS.copy)


@dataclass(frozen=True)
class SetupStatus:
    """How far an install is on the way to its first Go."""

    is_done: bool
    project: Project | None
    detection: Task | None
    agents: Sequence[Agent]
    model: ModelInForce


def setup_status(session: Session) -> SetupStatus:
    """Return how far setup has come, for the newest project that has code."""
    has_code = Project.path.is_not(None) | Project.git_url.is_not(None)
    project = session.scalar(
        select(Project).where(has_code).order_by(Project.position.desc()).limit(1)
    )
    found = select(Agent).filter_by(project_id=project and project.id).where(Agent.active)
    active = session.scalars(found.order_by(Agent.position)).all()
    agents = ([agent for agent in active if agent.is_entry] or active)[:_AGENTS_OFFERED]
    started = select(Task.id).where(Task.kind.in_((OPTIMIZE.kind, FIX.kind))).limit(1)
    return SetupStatus(
        is_done=bool(Preferences.read(session).setup_dismissed_at or session.scalar(started)),
        project=project,
        detection=last_detection(session, project.id) if project else None,
        agents=agents,
        model=model_in_force(session),
    )


def last_detection(session: Session, project_id: UUID) -> Task | None:
    """Return the last task that detected a project's agents."""
    of_project = Task.input["project_id"].as_string() == str(project_id)
    newest = select(Task).where(Task.kind == DETECT.kind, of_project).order_by(Task.position.desc())
    return session.scalar(newest.limit(1))


def model_in_force(session: Session) -> ModelInForce:
    """Return the stored model, or else the environment's, with its last test."""
    preferences, given = Preferences.read(session), settings()
    test = Task.get(session, preferences.brain_test_id) if preferences.brain_test_id else None
    if not (stored := preferences.brain):
        is_current = test and from_json(test.input, ModelTestInput).of == _fingerprint()
        return ModelInForce(
            source="environment" if given.model else "none",
            model=given.model,
            url=given.model and _without_credentials(given.model_url),
            has_key=bool(given.model and given.model_key),
            environment_model=given.model,
            test=test if is_current else None,
        )
    price = stated_prices(stored.prices).get(stored.model or "")
    return ModelInForce(
        source="stored",
        model=stored.model,
        url=stored.url,
        has_key=bool(stored.encrypted_key),
        environment_model=given.model,
        test=test,
        input_price=price.input if price else None,
        output_price=price.output if price else None,
        set_by=preferences.brain_set_by,
        set_at=preferences.brain_set_at,
    )


def start_test(session: Session) -> Task:
    """Start the task that tests the model in force. Raises Conflict if none is set."""
    preferences = Preferences.lock(session)
    name = preferences.brain.model if preferences.brain else settings().model
    if not name:
        raise Conflict("No model is set, so there is none to test. Choose one first.")
    # A download must not hold up the monitors' checks.
    is_local = ModelName.parse(name).provider is ModelProvider.LOCAL
    workflow = replace(MODEL_TEST, queue=Queue.SEARCHES) if is_local else MODEL_TEST
    task = submit(session, workflow, ModelTestInput(preferences.brain, _fingerprint()))
    preferences.brain_test_id = task.id
    return task


def _fingerprint() -> str:
    """Return a digest of the environment's model, so that a test of another is not shown."""
    given = settings()
    return keyed_digest(str((given.model, given.model_url, given.model_key)))


def _without_credentials(url: str | None) -> str | None:
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    return url and f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
