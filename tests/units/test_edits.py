import os

import pytest
from scipy.stats import fisher_exact

from app.domain.repairs.reproduction import BaselineRuns, runs_for
from app.domain.secrets.masking import Masker
from app.integrations.editors.blocks import apply_blocks, read_blocks
from app.integrations.editors.edit import BadEdit, file_states, read_changes
from tests.support.projects import write_files
from tests.support.repairs import edit, whole

CODE = b"def f(x):\n    if x:\n        return 1\n    return 2\n"


def applied(reply, content=CODE):
    return apply_blocks(read_blocks(reply), {"a.py": content}.get, Masker())


@pytest.mark.parametrize(
    "reply",
    [
        edit("a.py", "        return 1", "        return 3"),
        edit("a.py", "if x:\n    return 1", "if x:\n    return 3"),
        edit("`./a.py`", "        return 1  ", "        return 3").replace("\n", "\r\n"),
        edit("a.py", "1", "3"),
        edit("a.py", "1", "3").replace("FILE: a.py", "Here:\n\n**a.py**\n```python") + "```",
        edit("a.py", "1", "7") + edit("a.py", "7", "3"),
        whole("a.py", CODE.decode().replace("1", "3").rstrip()),
    ],
    ids=["exact", "unindented", "untidy", "part of a line", "fenced", "in turn", "whole"],
)
def test_an_edit_is_applied_as_models_write_it(reply):
    assert applied(reply) == {"a.py": CODE.replace(b"1", b"3")}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I would change it.", "held no edit"),
        (edit("a.py", "1", "3").rpartition(">>>>>>>")[0], "has no end"),
        (edit("a.py", "1", "3") + "FILE: a.py\n<<<<<<< SEARCH\nx", "has no end"),
        ("<<<<<<< WHOLE\nx\n>>>>>>> WHOLE", "names no file"),
        (edit("a.py", "1", "3\n=======\n4"), "exactly one line"),
        (edit("a.py", "return 9", "x"), "are not in a.py"),
        (edit("a.py", "return", "yield"), "are not in a.py"),
        (edit("a.py", "", "x"), "quotes no lines"),
        (edit("a.py", "if x:\nreturn 1", "pass"), "wrong indentation"),
        (edit("b.py", "1", "3"), "no file b.py"),
        (edit("a.py", "return 1", "return 2") + edit("a.py", "return 2", "x"), "occur 2 times"),
    ],
)
def test_a_malformed_edit_says_what_is_wrong(reply, reason):
    with pytest.raises(BadEdit, match=reason):
        applied(reply)


def test_files_are_added_and_deleted():
    assert applied(whole("b/c.py", "x = 1") + "DELETE: a.py") == {
        "b/c.py": b"x = 1\n",
        "a.py": None,
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_an_edit_keeps_the_encoding_and_the_line_ends(encoding):
    old, new = (f"a = 'é'\r\nb = {value}".encode(encoding) for value in ("1", "2\r\nc = 3"))
    assert applied(edit("a.py", "b = 1", "b = 2\nc = 3"), old) == {"a.py": new}


def test_a_masked_line_that_an_edit_repeats_keeps_its_value():
    reply = edit("a.py", 'token = "[secret]"\nx = 1', 'token = "[secret]"\nx = 2')
    assert applied(reply, b'token = "abc"\nx = 1\n') == {"a.py": b'token = "abc"\nx = 2\n'}


def test_a_programs_changes_are_read_from_its_folder(tmp_path):
    before = file_states(write_files(tmp_path, {"p/a": "1", "p/b": "1", "p/c": "1", "top": "1"}))
    write_files(tmp_path, {"p/a": "2", "p/new": "", "top": "2", "p/__pycache__/a.pyc": "x"})
    (tmp_path / "p/b").unlink()
    found = read_changes(before, tmp_path, tmp_path / "p")
    assert found.files == {"a": b"2", "b": None, "new": b"", "../top": b"2"}


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (lambda folder: (folder / "a").chmod(0o755), "mode of a"),
        (lambda folder: (folder / "b").symlink_to("a"), "link"),
        (lambda folder: (folder / "b").symlink_to("."), "link"),
        (lambda folder: os.mkfifo(folder / "b"), "special file"),
        (lambda folder: (folder / "a").write_bytes(b"x" * 2**21), "larger than"),
    ],
    ids=["mode", "link", "link to a folder", "pipe", "size"],
)
def test_a_program_may_change_only_the_content_of_plain_files(tmp_path, action, reason):
    before = file_states(write_files(tmp_path, {"a": "1"}))
    action(tmp_path)
    found = read_changes(before, tmp_path, tmp_path)
    assert reason in found.refusal
    assert not found.files


@pytest.mark.parametrize(("runs", "failures", "proves"), [(30, 5, False), (30, 6, True)])
def test_an_intermittent_bug_needs_fishers_test_corrected_for_three_tries(runs, failures, proves):
    baseline = BaselineRuns(runs, failures, is_intermittent=True)
    table = [[failures, runs - failures], [0, runs]]
    assert baseline.p_value == pytest.approx(fisher_exact(table, alternative="greater").pvalue)
    assert baseline.p_value < 0.05
    assert baseline.can_prove_a_repair is proves


def test_a_rarer_bug_gets_more_runs():
    assert [runs_for(failures, 20) for failures in (20, 5, 1)] == [14, 56, 100]
    assert 0.8 ** BaselineRuns(50, 10, is_intermittent=True).guarding_runs < 0.01
