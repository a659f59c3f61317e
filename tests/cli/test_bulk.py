import csv
import os
import subprocess
from collections import Counter
from pathlib import Path

from irismatch import Client
from irismatch.admin.bulk import LONG_LIST
from sites import COMMAND, wait_until


def refusals(finished):
    return {Path(each["path"]).as_posix(): each["code"] for each in finished.json()["refusals"]}


def counts(finished):
    return finished.json()["enrolled"], finished.json()["already_enrolled"]


def test_a_folder_is_enrolled_and_each_bad_file_is_refused_alone(on_gallery, client, save, here, eyes):
    for name, eye in {
        "ada/left/1": (1, 0),
        "ada/left/2": (1, 1),
        "ada/right/1": (2, 0),
        "=bob/2": (3, 0),
    }.items():
        save(f"people/{name}.png", *eye)
    (here / "people/=bob/1.png").write_text("not an image")
    first = on_gallery("enroll", "people", "--refused", "refused.csv", "--json")
    assert (first.code, counts(first), refusals(first)) == (
        1,
        (4, 0),
        {"people/=bob/1.png": "unreadable_image"},
    )
    assert [sample.eye for sample in client.subject("ada").samples] == ["left", "left", "right"]
    assert client.identify(eyes.png(3, 1)).subject_id == "=bob"
    with (here / "refused.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["subject"], row["code"]) == ("'=bob", "unreadable_image")
    assert row["reason"] in first.err

    (here / "people/=bob/1.png").unlink()
    second = on_gallery("enroll", "people")
    assert (second.code, second.out) == (0, "4 files: 0 enrolled, 4 already enrolled, 0 refused.\n")


def test_a_list_cannot_give_a_stranger_an_enrolled_subjects_id(run, save):
    run("enroll", save("ada.png", 1), "--subject", "ada")
    save("people/ada/1.png", 2)
    save("people/ada/2.png", 2, 1)
    assert list(refusals(run("enroll", "people", "--json")).values()) == ["subject_mismatch"] * 2
    save("people/ada/3.png", 1, 1)
    Path("people/ada/4.png").touch()
    assert counts(run("enroll", "people", "--json")) == (1, 0)


def test_a_duplicate_is_refused_unless_allowed(run, save):
    save("people/ada/1.png", 1)
    save("people/bob/1.png", 1, 1)
    assert list(refusals(run("enroll", "people", "--json")).values()) == ["duplicate_iris"]
    assert counts(run("enroll", "people", "--allow-duplicate", "--json")) == (1, 1)


def test_a_mistyped_gallery_stops_the_list_at_once(run, save):
    save("people/ada/1.png", 1)
    finished = run("enroll", "people", "--gallery", "typo")
    assert (finished.code, finished.err.split(":")[0]) == (2, "gallery_not_found")


def test_a_long_list_gives_the_same_outcome_from_several_processes(run, save, here):
    save("people/ada/1.png", 1)
    save("people/bob/1.png", 1, 1)
    save("people/cy/1.png", 2)
    (here / "people/dee").mkdir()
    for number in range(LONG_LIST):
        (here / f"people/dee/{number}.png").touch()
    finished = run("enroll", "people", "--json")
    assert counts(finished) == (2, 0)
    assert Counter(refusals(finished).values()) == {"unreadable_image": LONG_LIST, "duplicate_iris": 1}
    assert (here / "data").stat().st_mode & 0o077 == 0
    with Client() as client:
        assert [entry.outcome for entry in client.audit()].count("unreadable_image") >= LONG_LIST
    mistyped = run("enroll", "people", "--gallery", "typo")
    assert (mistyped.code, mistyped.err.split(":")[0]) == (2, "gallery_not_found")


def test_nobody_in_a_batch_overtakes_a_subject_who_goes_alone(run, save, here):
    run("enroll", save("first.png", 5), "--subject", "first")
    for name, eye in {
        **{f"a-many/{capture}": (1, capture) for capture in range(3)},
        "b-twin/1": (1, 3),
        "c-flawed/1": (2, 0),
        "d-twin/1": (2, 1),
        "e/left/1": (3, 0),
        "e/right/1": (4, 0),
        "f/1": (6, 0),
    }.items():
        save(f"people/{name}.png", *eye)
    (here / "people/c-flawed/2.png").write_text("not an image")
    (here / "people/padding").mkdir()
    for number in range(LONG_LIST):
        (here / f"people/padding/{number}.png").touch()
    finished = run("enroll", "people", "--json")
    assert counts(finished) == (7, 0)
    assert {path: code for path, code in refusals(finished).items() if "padding" not in path} == {
        "people/b-twin/1.png": "duplicate_iris",
        "people/c-flawed/2.png": "unreadable_image",
        "people/d-twin/1.png": "duplicate_iris",
    }
    with Client() as client:
        assert [sample.eye for sample in client.subject("e").samples] == ["left", "right"]
    assert counts(run("enroll", "people", "--json")) == (0, 7)


def test_a_killed_run_resumes_without_trusting_its_journal(run, save, here):
    for identity, name in enumerate(["ada", "bob", "cy"], 1):
        save(f"people/{name}/1.png", identity)
    # Reading a pipe that nobody writes holds the run until it is killed.
    os.mkfifo(here / "people/cy/2.png")
    with subprocess.Popen([*COMMAND, "enroll", "people"]) as process:
        try:
            wait_until(lambda: sum(f.read_text().count("\n") for f in here.glob("data/unfinished/*")) == 2)
        finally:
            process.kill()
    (here / "people/cy/2.png").unlink()
    save("people/cy/2.png", 3, 1)
    with Client() as client:
        client.erase("bob")
        assert counts(run("enroll", "people", "--json")) == (3, 1)
        assert sorted(len(subject.samples) for subject in client.subjects()) == [1, 1, 2]
        assert [entry.action for entry in client.audit()].count("enroll") == 2 + 2  # Not ada again.
    assert not list(here.glob("data/unfinished/*"))


def test_a_rate_limit_slows_a_list_and_loses_nothing(run, save, site, monkeypatch):
    save("people/ada/1.png", 1)
    with site.serve(rate_limit=1) as server:
        monkeypatch.setenv("IRISMATCH_API_KEY", server.key)
        wait_until(lambda: server.http.get("/model").status_code == 429)
        assert counts(run("enroll", "people", "--url", server.url, "--json")) == (1, 0)
