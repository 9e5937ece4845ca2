"""Which files quote a holdout, and so are kept from the brain."""

import pytest

from app.domain.browsing import files


@pytest.mark.parametrize(
    ("text", "is_withheld"),
    [("Where is my parcel?", True), ("我的包裹现在在哪里", True), ("包裹", False)],
)
def test_one_quoted_input_is_enough_unless_it_is_short(text, is_withheld):
    withheld = files.WithheldFiles(None)
    withheld._holdout_texts = {files._words(text)}
    code = f"assert ask({text!r}) == 'shipping'"
    assert withheld.holds_cases("test_bot.py", code.encode(), code) is is_withheld
