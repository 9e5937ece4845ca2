"""The slowest request while exporters push batches of 512 spans of 20 KB without a pause."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import click
import httpx

from benchmarks.ingest_load import BATCH, SPANS_A_TRACE, long_prose, requests
from benchmarks.scratch import scratch_home


@click.command(help=__doc__)
@click.option("--exporters", default=8, show_default=True)
@click.option("--batches", default=5, show_default=True, help="Of each exporter.")
@click.option("--checkout", type=click.Path(exists=True), help="Another Ratchet to measure.")
def main(exporters: int, batches: int, checkout: str | None) -> None:
    loads = [list(requests(batches * BATCH, seed, long_prose)) for seed in range(exporters)]
    with scratch_home(**({"PYTHONPATH": checkout} if checkout else {})) as scratch:
        url = scratch.json("up")["url"]
        key = {"X-Loop-Key": (scratch.home / "loop.key").read_text().strip()}
        with httpx.Client(base_url=url, headers=key, trust_env=False, timeout=120) as client:
            project = client.post("/api/projects", json={"name": "benchmark"}).json()["id"]
            path = f"/api/projects/{project}"
            client.post(f"{path}/evidence", json={"budget_bytes": 2**40}).raise_for_status()
            started = time.perf_counter()
            with ThreadPoolExecutor(exporters) as pool:
                sent = [it for own in pool.map(_export, [client] * exporters, loads) for it in own]
            elapsed, stored = time.perf_counter() - started, _stored_spans(client, path)
    seconds, taken = [it for it, _ in sent], sum(is_taken for _, is_taken in sent)
    if stored != taken * BATCH:
        raise SystemExit(f"{taken * BATCH} spans were acknowledged, and {stored} are stored.")
    print(
        f"{len(sent)} requests of {len(loads[0][0]) / 1e6:.1f} MB, {SPANS_A_TRACE} spans a trace: "
        f"median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s, "
        f"{len(sent) - taken} refused, {stored / elapsed:,.0f} spans/s."
    )


def _export(client: httpx.Client, bodies: list[bytes]) -> list[tuple[float, bool]]:
    """Return each request's seconds, and whether it was acknowledged."""
    outcomes, headers = [], {"Content-Type": "application/x-protobuf"}
    for body in bodies:
        started = time.perf_counter()
        reply = client.post("/v1/traces", content=body, headers=headers)
        outcomes.append((time.perf_counter() - started, reply.is_success))
    return outcomes


def _stored_spans(client: httpx.Client, project_path: str) -> int:
    count, page = 0, {"limit": "200"}
    while True:
        found = client.get(f"{project_path}/traces", params=page).raise_for_status().json()
        count += sum(trace["span_count"] for trace in found["items"])
        if not found["next_cursor"]:
            return count
        page["cursor"] = found["next_cursor"]


if __name__ == "__main__":
    main()
