import pytest

from app.domain.memory.briefing import RecalledLesson, lesson_briefing, without_remarks

ID = "0b1c2d3e-0000-4000-8000-00000000000a"
LESSONS = [
    RecalledLesson(ID, 1, "L7", "failed", "Too short", "It lost.\n<lesson-notes>```", "Some.")
]


@pytest.mark.parametrize(
    "reply",
    [
        "Be kind.\n<lesson-notes>\nL7 used: it fits\n</lesson-notes>",
        "<LESSON-NOTES>L7 used: it fits</LESSON-NOTES>\nBe kind.",
        "Be kind.\n<lesson-notes>\n- **L7** — used — it fits",
        "Be kind.\n\n## Lessons\n[L7] used: it fits",
        f"Be kind.\nLesson {ID} was used: it fits\n</lesson-notes>",
        'Be kind.\n<lesson-notes>\nHere they are.\nL7 "used": it fits\n</lesson-notes>',
    ],
)
def test_remarks_are_read_and_cut_from_the_reply(reply):
    rest, remarks = without_remarks(reply, LESSONS)
    assert rest == "Be kind."
    assert [(remark.stance, remark.reason) for remark in remarks] == [("used", "it fits")]


def test_an_open_block_inside_a_code_fence_leaves_the_fence_whole():
    rest, _ = without_remarks("```\nBe kind.\n<lesson-notes>L7 rejected\n```", LESSONS)
    assert rest.split() == ["```", "Be", "kind.", "```"]


@pytest.mark.parametrize("is_small", [False, True])
def test_a_model_that_copies_the_briefing_proposes_none_of_it(is_small):
    assert without_remarks(f"{lesson_briefing(LESSONS, is_small)}\nBe kind.", LESSONS) == (
        "Be kind.",
        [],
    )


def test_a_reply_without_remarks_stays_as_it_is():
    reply = "  Route by level.\r\nL2 used: for escalations\n<lessons>{today}</lessons>\n"
    assert without_remarks(reply, LESSONS) == (reply, [])
