from contextlib import closing

from tests.support.scripted_model import ScriptedModel


def leave_rows(install, verified_go_task):
    project = {"X-Ratchet-Project": install.post("/api/projects", {"name": "loop"})["id"]}
    install.post("/api/prompts/backed-up", {"text": "Answer."}, headers=project)
    install.post("/api/events", [{"agent": "backed-up", "reward": 0, "error": True}] * 5)
    with closing(ScriptedModel()) as brain:
        brain.replies("Answer well.")
        cycle = install.finish(install.post("/api/cycle", {"brain": brain.as_brain}))
    assert cycle["result"]["proposals"], cycle
