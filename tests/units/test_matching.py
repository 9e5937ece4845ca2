"""Which stored agent a detected one is."""

from app.domain.agents.matching import Marks, match


def unprompted(*paths):
    return [Marks("root_agent", path, "root_agent", None) for path in paths]


def test_namesakes_keep_their_ids_when_their_folder_moves():
    stored = unprompted("src/a/agent.py", "src/b/agent.py", "src/c/agent.py")
    assert match(unprompted("app/c/agent.py", "app/a/agent.py"), stored, ()) == {0: 2, 1: 0}


def test_namesakes_that_nothing_tells_apart_are_not_guessed():
    assert match(unprompted("x.py", "y.py"), unprompted("a.py", "b.py"), ()) == {}


def test_an_agent_that_has_gone_is_no_rival_but_can_return():
    stored = unprompted("a.py", "b.py")
    assert match(unprompted("c.py"), stored, gone={0}) == {0: 1}
    assert match(unprompted("a.py"), stored, gone={0}) == {0: 0}
