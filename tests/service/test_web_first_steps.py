"""A new install in the web admin: its empty pages, the first steps, and the stored model."""

from contextlib import closing

from tests.support.browsing import Visitor
from tests.support.projects import fruit_project
from tests.support.scripted_model import ScriptedModel

KEY = "a-key-for-the-stored-model"
EMPTY = {
    "/": "Add your project",
    "/projects": "No projects yet",
    "/alerts": "No alerts here",
    "/settings": "From the service's environment openai:of-environment",
    "/settings/connections": "No projects yet",
    "/settings/notifications": "No channels yet",
    "/settings/storage": "No projects yet",
    "/settings/service": "Schedules",
    "/settings/mcp": "claude mcp add ratchet -- ratchet mcp",
}


def newest_task(install):
    tasks = install.get("/api/tasks")["items"]
    return install.finish(next(each for each in tasks if each["kind"] in ("detect", "model_test")))


def test_from_an_empty_install_to_a_go_with_the_stored_model(new_install, folder, model):
    with closing(ScriptedModel()) as of_environment:
        of_environment.replies("ready")
        install = new_install(
            RATCHET_MODEL="openai:of-environment", RATCHET_MODEL_URL=of_environment.url
        ).up()
        admin, reader = Visitor(install), Visitor(install, "read")
        for path, text in EMPTY.items():
            assert text in admin.visit(path).text
            assert text in reader.visit(path).text

        page = admin.visit("/").press("Add project", path=str(fruit_project(folder)))
        page.press("Detect agents")
        newest_task(install)
        assert "Found fruit" in admin.visit("/").text

        model.key = KEY
        model.replies("ready")
        typed = {"name": "stored", "url": model.url}
        admin.visit("/?provider=openai").press("Save and test", typed, api_key="a-wrong-key")
        newest_task(install)
        assert "refused the key. Set another key" in admin.visit("/").text
        admin.visit("/").press("Save and test", api_key=KEY)
        newest_task(install)
        page = admin.visit("/")
        assert "Choose a model: done openai:stored It answered “ready”" in page.text
        doctor = install.run("doctor", RATCHET_MODEL="", RATCHET_MODEL_URL="").stdout
        assert "openai:stored, chosen under Settings" in doctor

        agent_path = next(link for link in page.links if link.startswith("/agents/"))
        asked = f"/api{agent_path}/datasets/from-brain"
        install.finish(install.post(asked, {"count": 1, "details": f"My key is {KEY}."}))
        assert "My key is" in str(model.requests)
        assert not of_environment.requests
        shown = [page.response.text, install.get("/api/model"), install.get("/api/tasks")]
        row = install.sql("SELECT row::text FROM preferences row")
        assert KEY not in str([model.requests, shown, row])

        page = admin.visit("/settings/model")
        assert "takes the place of openai:of-environment" in page.text
        page.press("Delete").press("Test the model")
        assert newest_task(install)["result"]["model"] == "openai:of-environment"

        install.post(f"/api{agent_path}/go", {"goal": "quality", "limits": {"max_calls": 1}})
        assert "Needs you" in admin.visit("/").text
