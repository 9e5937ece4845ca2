from tests.support.repairs import ScriptedFixer, run_fix, shop_project
from tests.support.scripted_model import ScriptedModel


def leave_rows(install, verified_go_task):
    model = ScriptedModel()
    try:
        ScriptedFixer(model)
        agent = install.agent(shop_project(install.home.with_name(f"{install.home.name}-shop")))
        task, _ = run_fix(install, model, agent)
        assert task["result"]["check_id"]
    finally:
        model.close()
