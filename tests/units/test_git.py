import pytest

from app.integrations.git.command import GitFailed, git_in
from app.integrations.git.mirror import Mirror


def test_git_ignores_the_variables_of_a_hook_and_takes_names_literally(tmp_path, monkeypatch):
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    folder = tmp_path / "$HOME"
    folder.mkdir()
    (folder / "-é.txt").write_bytes(b"\xff\r\n")
    mirror = Mirror(tmp_path / "mirror.git")
    entries = mirror.entries(mirror.snapshot(folder, leave_out=tmp_path))
    assert {path: mirror.read(entry) for path, entry in entries.items()} == {"-é.txt": b"\xff\r\n"}
    assert not (tmp_path / "elsewhere").exists()


def test_a_failed_command_gives_the_reason(tmp_path):
    with pytest.raises(GitFailed, match="not a git repository"):
        git_in(tmp_path, {"GIT_DIR": "."}).rev_parse("HEAD")
