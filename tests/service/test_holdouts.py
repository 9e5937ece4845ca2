"""Splits and the count of a holdout's uses, across datasets and projects."""

from app.domain.datasets.splits import fingerprint, split_of
from tests.support.projects import as_csv, fruit_cases, fruit_project


def own_cases(word, count):
    """Cases that no other test has, since their splits hold in every project of the install."""
    return [(text.replace("crate", word), colour) for text, colour in fruit_cases(count)]


def splits_of(ratchet, dataset_id):
    cases = ratchet.get(f"/api/datasets/{dataset_id}/cases", limit=1000)["items"]
    return {case["input"]: case["split"] for case in cases}


def upload(ratchet, project_id, cases):
    files = {"file": ("cases.csv", as_csv(cases))}
    return ratchet.post(f"/api/projects/{project_id}/datasets", files=files)["id"]


def test_splits_and_uses_follow_reworded_cases_to_a_renamed_agent_elsewhere(ratchet, tmp_path):
    cases = own_cases("moved", 50)
    first = ratchet.go(fruit_project(tmp_path / "one", files={"cases.csv": as_csv(cases)}))
    files = {
        "cases.csv": as_csv((f"Hi there! {text}", colour) for text, colour in cases),
        "ratchet.toml": (tmp_path / "one/ratchet.toml").read_text().replace("fruit", "other"),
    }
    second = ratchet.go(fruit_project(tmp_path / "two", files=files))

    assert [task["result"]["holdout"]["use"] for task in (first, second)] == [1, 2]
    old, new = (splits_of(ratchet, task["result"]["dataset_id"]) for task in (first, second))
    assert list(old.values()) == list(new.values())


def test_no_stored_case_moves_into_the_holdout_when_a_shorter_variant_joins_it(ratchet, folder):
    project_id, cases = ratchet.agent(fruit_project(folder))["project_id"], own_cases("grown", 50)
    stored = [(f"{text}!", colour) for text, colour in cases]
    before = splits_of(ratchet, upload(ratchet, project_id, stored))
    after = splits_of(ratchet, upload(ratchet, project_id, cases + stored))
    assert [after[text] for text, _ in cases + stored] == 2 * list(before.values())


def test_go_groups_the_near_duplicates_of_a_dataset_that_was_stored_without(ratchet, folder):
    cases = own_cases("older", 70)
    cases += [(f"So {text}", colour) for text, colour in cases[:30]]
    agent = ratchet.agent(fruit_project(folder, files={"cases.csv": as_csv(cases)}))
    dataset_id = upload(ratchet, agent["project_id"], cases)
    for text, _ in cases:
        # As 0.1.0 stored them.
        ratchet.sql(
            "UPDATE cases SET unit = fingerprint, split = %s WHERE fingerprint = %s",
            split_of(fingerprint(text)).value,
            fingerprint(text),
        )
    before = splits_of(ratchet, dataset_id)

    result = ratchet.go(folder)["result"]

    after = splits_of(ratchet, result["dataset_id"])
    assert all(after[text] == after[f"So {text}"] for text, _ in cases[:30])
    holdout = [text for text, split in after.items() if split == "holdout"]
    assert {before[text] for text in holdout} == {"holdout"}
    assert result["holdout"]["cases"] == len(holdout) < list(before.values()).count("holdout")
    assert "They moved" in " ".join(result["notes"])
