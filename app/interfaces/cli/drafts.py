"""Shows what Go drafted, and saves it where the user can take it from."""

import shlex

from app.config import CONFIG_FILE
from app.core.settings import settings
from app.interfaces.cli.client import Json
from app.interfaces.cli.terminal import out, plain


def show_draft(task: Json) -> None:
    if not (drafted := task["result"].get("drafted")):
        return
    # Every scorer has a default, so a ratchet.toml that names none is complete.
    if list(drafted["parts"]) == ["scorer"]:
        out.print(plain(f"\nScorer: {drafted['parts']['scorer']}", "dim"))
        return
    out.print("\nDrafted for this measurement:", style="bold")
    for part, sentence in drafted["parts"].items():
        out.print(plain(f"  {part.replace('_', ' ').capitalize():<7} {sentence}"))
    folder = settings().home / "drafts" / task["id"]
    folder.mkdir(parents=True, exist_ok=True)
    files = {**drafted["files"], CONFIG_FILE: drafted["toml"]}
    for name, text in files.items():
        (folder / name.rpartition("/")[2]).write_text(text, "utf-8")
    out.print(
        plain(
            f"The next Go reuses it. To keep or change it, commit {' and '.join(files)} from "
            f"{shlex.quote(str(folder))} in your project."
        )
    )
