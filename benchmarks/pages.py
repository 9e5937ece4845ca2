"""Every page of the web admin with a million traces and 10,000 tasks, and with a hundredth of that.

The tests' scripted agent and model leave a record of each kind. Postgres then copies one agent's
traces, and all tasks, up to each size. Usage: python -m benchmarks.pages [TRACES [TASKS]]
"""

import math
import sys
import tempfile
from collections import Counter
from contextlib import closing
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import httpx
from flask import Flask
from werkzeug.exceptions import HTTPException

from app.core import clock
from app.domain.tasks.models import Task
from app.domain.traces.models import SpanRow, Trace
from app.interfaces.web import pages
from app.interfaces.web.routing import web
from benchmarks.health import timed
from tests.support import rows
from tests.support.assessing import run
from tests.support.browsing import Page, Visitor
from tests.support.fake_providers import FAKES
from tests.support.installs import Install, wait_until
from tests.support.projects import fruit_project
from tests.support.traces import push

_SHRINK = 100
_MOST_TIMES, _ALWAYS_FINE_SECONDS = 3, 0.3
_RUNS = 5
# Some routes are linked only from another project's page than the first.
_CRAWLED_OF_A_ROUTE = 6
_AGENT, _REVISION = "fruit", "a" * 40
_RESOURCE = {
    "service.name": _AGENT,
    "deployment.environment.name": "production",
    "vcs.ref.head.revision": _REVISION,
}


def seed(install: Install, folder: Path) -> dict[str, Any]:
    """Returns the agent that has an improvement, an issue, a monitor, and later all the traces."""
    agent = install.agent(fruit_project(folder))
    project, its = f"/api/projects/{agent['project_id']}", f"/api/agents/{agent['id']}"
    go = install.finish(install.post(f"{its}/go", {"goal": "quality"}))
    install.post(f"{its}/edit", {"selector": {"service": _AGENT}})
    runs = (run(n, agent=_AGENT, error="boom" if n < 4 else None, now=True) for n in range(1, 21))
    spans = [span for each in runs for span in each]
    push(install.api, agent["project_id"], *spans, resource=_RESOURCE).raise_for_status()
    named = {"X-Ratchet-Project": agent["project_id"]}
    install.post("/api/events", [{"agent": _AGENT, "reward": 0.9}] * 5, headers=named)
    install.finish(install.post(f"{project}/assess"))
    place, released = {"environment": "production"}, clock.now() - timedelta(hours=12)
    release = {"release": "1", "revision": _REVISION, "deployed_at": released.isoformat()}
    install.post(f"{its}/deployments", place | release)
    monitor = f"/api/monitors/{install.post(f'{its}/monitors', place | {'enabled': False})['id']}"
    latency = {"metric": "latency_ms", "threshold": 10, "accepted": True}
    install.post(f"{monitor}/measurements", latency)
    install.finish(install.post(f"{monitor}/analyze"))
    with closing(FAKES["langsmith"]((), False)) as provider:
        connection = install.post(f"{project}/connections", provider.as_connection)
        install.finish(install.post(f"/api/connections/{connection['id']}/pull"))
    for feature in iter_modules(rows.__path__):
        import_module(f"{rows.__name__}.{feature.name}").leave_rows(install, go)
    wait_until(lambda: not install.sql("SELECT FROM tasks WHERE state IN ('queued', 'running')"))
    install.sql(
        "CREATE TABLE trace_samples AS SELECT * FROM traces WHERE project_id = %s",
        agent["project_id"],
    )
    install.sql("CREATE TABLE task_samples AS SELECT * FROM tasks WHERE finished_at IS NOT NULL")
    return dict(agent)


def grow(install: Install, traces: int, tasks: int) -> None:
    """Traces lie in the last 3 days, half with a reward. Each copy has only its root span."""
    ((last_key,),) = install.sql("SELECT max(key) FROM traces")
    earlier = "- interval '3 days' * copy / copies"
    _copy(
        install,
        Trace,
        "trace_samples",
        traces,
        trace_id="md5(trace_id || copy || '-' || copies)",
        dated_at=f"dated_at {earlier}",
        started_at=f"started_at {earlier}",
        scores="CASE mod(copy, 2) WHEN 0 THEN jsonb_build_object('reward', 0.9) ELSE scores END",
    )
    names = ", ".join(f'"{it.name}"' for it in SpanRow.__table__.c if it.name != "trace_key")
    install.sql(
        f"INSERT INTO spans (trace_key, {names}) SELECT copies.key, {names} "
        "FROM (SELECT key FROM traces WHERE key > %s) copies, "
        "(SELECT * FROM spans WHERE is_root ORDER BY trace_key LIMIT 1) root",
        last_key,
    )
    _copy(install, Task, "task_samples", tasks, id="gen_random_uuid()")
    install.sql("VACUUM ANALYZE")


def _copy(install: Install, model: Any, samples: str, total: int, **changed: str) -> None:
    table = model.__table__
    ((present,),) = install.sql(f"SELECT count(*) FROM {table.name}")
    if (missing := total - present) <= 0:
        return
    names = [it.name for it in table.c if it.identity is None and it.computed is None]
    install.sql(
        f"INSERT INTO {table.name} ({', '.join(names)}) "
        f"SELECT {', '.join(changed.get(name, name) for name in names)} "
        f"FROM (SELECT {missing} / count(*) + 1 AS copies FROM {samples}) wanted, "
        f"generate_series(1, copies) AS copy, {samples} LIMIT {missing}"
    )


def crawl(visitor: Visitor, agent: dict[str, Any]) -> tuple[dict[str, str], set[str]]:
    """An address for each route, and the routes that no link led to.

    The agent's and its project's pages come first, then what they link to.
    """
    for module in iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    (app := Flask(__name__, static_folder=None)).register_blueprint(web)
    # Each page takes its own forms. Files and redirects do not.
    rules = (it for it in app.url_map.iter_rules() if {"GET", "POST"} <= (it.methods or set()))
    routes, matcher = {it.rule for it in rules} - {"/sign-in"}, app.url_map.bind("")
    found: dict[str, tuple[int, str]] = {}
    waiting, seen, visits = {"/": 0}, set(), Counter[str]()
    while waiting:
        path = min(waiting, key=waiting.__getitem__)
        distance = waiting.pop(path)
        seen.add(path)
        try:
            route = matcher.match(path, return_rule=True)[0].rule
        except HTTPException:
            continue
        if route not in routes or visits[route] >= _CRAWLED_OF_A_ROUTE:
            continue
        visits[route] += 1
        if route not in found or distance < found[route][0]:
            found[route] = distance, path
        for link in Page(visitor, visitor.http.get(path)).links:
            if link.startswith("/") and (linked := urlsplit(link).path) not in seen:
                is_its_own = agent["id"] in linked or agent["project_id"] in linked
                further = 0 if is_its_own else distance + (1 if agent["id"] in path else 2)
                waiting[linked] = min(further, waiting.get(linked, further))
    return {route: path for route, (_, path) in sorted(found.items())}, routes - set(found)


def seconds_for(browser: httpx.Client, path: str) -> float:
    """The first visit compiles templates, so it does not count. NaN for a page that fails."""
    if not browser.get(path).is_success:
        return math.nan
    return median(timed(lambda: browser.get(path).raise_for_status()) for _ in range(_RUNS))


def main(traces: int = 1_000_000, tasks: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = Install(Path(folder) / "home")
        try:
            agent, visitor = seed(install.up(), Path(folder) / "fruit"), Visitor(install)
            # Before the copies, which would crowd rarer records off the lists.
            paths, unreached = crawl(visitor, agent)
            timings = []
            for share in (_SHRINK, 1):
                grow(install, traces // share, tasks // share)
                timings.append([seconds_for(visitor.http, path) for path in paths.values()])
        finally:
            install.remove()
    print(f"Median of {_RUNS}, with 1/{_SHRINK} and all of {traces:,} traces and {tasks:,} tasks")
    misses = 0
    for route, small, large in zip(paths, *timings, strict=True):
        misses += (is_miss := not large <= max(small * _MOST_TIMES, _ALWAYS_FINE_SECONDS))
        print(f"{small * 1000:6.0f} ms {large * 1000:6.0f} ms  {route}{'  MISS' * is_miss}")
    for route in sorted(unreached):
        print(f"No link led to {route}")
    sys.exit(bool(misses or unreached))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
