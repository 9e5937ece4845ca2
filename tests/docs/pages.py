"""The manual's pages, as Markdown."""

import re
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.stem

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text("utf-8"))

    @property
    def _inline(self):
        return [child for token in self._tokens for child in token.children or ()]

    def blocks(self, *languages):
        fences = (token for token in self._tokens if token.type == "fence")
        return [fence.content for fence in fences if fence.info in languages]

    @property
    def commands(self):
        """Each line of its shell blocks, without a comment."""
        script = "".join(self.blocks("sh", "bash", "shell")).replace("\\\n", "")
        lines = (re.sub(r"(^|\s)#\s.*", "", line).strip() for line in script.splitlines())
        return [line for line in lines if line]

    @property
    def code_spans(self):
        return [token.content for token in self._inline if token.type == "code_inline"]

    @property
    def links(self):
        targets = (token.attrs.get("href") or token.attrs.get("src") for token in self._inline)
        return [target for target in targets if target]

    @property
    def anchors(self):
        """As GitHub makes them."""
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        headings = (text.content for mark, text in pairs if mark.type == "heading_open")
        return {re.sub(r"[^\w\- ]", "", each).lower().replace(" ", "-") for each in headings}


# By file name, which is unique across the manual's folders.
PAGES = {
    path.stem: Page(path)
    for pattern in ("README.md", "CONTRIBUTING.md", "docs/*.md", "docs/*/*.md")
    for path in sorted(ROOT.glob(pattern))
}
