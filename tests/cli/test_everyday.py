import csv
import subprocess
import sys
from io import StringIO

import pytest
from PIL import Image

from irismatch.cli.output import write_csv
from iso_records import Stored, record


def test_exit_codes_tell_a_match_from_none_and_from_an_error(on_gallery, save, here):
    assert on_gallery("enroll", save("ada.png", 1), "--subject", "ada", "--eye", "L").code == 0
    again, stranger = save("again.png", 1, 1), save("stranger.png", 2)
    (here / "empty.png").touch()
    for command in (["identify"], ["verify", "--subject", "ada"], ["verify", "--reference", "ada.png"]):
        match, none, error = (on_gallery(*command, image) for image in (again, stranger, "empty.png"))
        assert (match.code, match.out[:5]) == (0, "Match")
        assert (none.code, none.out[:8]) == (1, "No match")
        assert (error.code, error.out, error.err.split(":")[0]) == (2, "", "unreadable_image")
    assert on_gallery("identify", again, "--json").json()["subject_id"] == "ada"
    strict = on_gallery("verify", again, "--subject", "ada", "--threshold", 1, "--json")
    assert (strict.code, strict.json()["threshold"]) == (1, 1)


def test_subjects_are_listed_shown_and_erased(on_gallery, client, eyes):
    name = "[bold]:smile:[/x]"
    first, second = client.enroll(name, eyes.png(1), eyes.png(2), eye=["left", "right"]).samples
    other = client.enroll("bob", eyes.png(3)).samples[0]
    assert name in on_gallery("subjects").out
    assert [
        each["subject_id"] for each in on_gallery("subjects", "--search", "BOB", "--json").json()["subjects"]
    ] == ["bob"]
    assert "right" in on_gallery("subjects", "show", name).out

    assert on_gallery("subjects", "erase", name, "--sample", other.sample_id).code == 2
    assert on_gallery("subjects", "erase", name, "--sample", first.sample_id).code == 0
    assert client.subject(name).samples == [second]
    assert on_gallery("subjects", "erase", name).code == 0
    assert [subject.subject_id for subject in client.subjects()] == ["bob"]


def test_inspect_draws_an_overlay_for_each_eye(run, client, here, eyes):
    (here / "both.iso").write_bytes(
        record(2011, [Stored(eyes.image(1), "left"), Stored(eyes.image(2), "right")])
    )
    inspected = run("inspect", "both.iso", "--overlay", "seen.png", "--json")
    assert (inspected.code, inspected.json()["other_eye"]["eye"]) == (0, "right")
    assert "base64" not in inspected.out
    assert inspected.json()["iris"]["r"] == pytest.approx(eyes.generated(1).boundaries.iris.r, rel=0.1)
    for name in ("seen.png", "seen-right.png"):
        with Image.open(here / name) as overlay:
            assert (overlay.format, overlay.mode) == ("PNG", "RGB")
    assert run("inspect", "both.iso").out.count("Usable") == 2


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("identify missing.png", "Cannot read missing.png"),
        ("identify eye.png --gallery typo", "gallery_not_found"),
        ("identify eye.png --fpir 1e-3 --threshold 0.5", "not both"),
        ("identify eye.png --url http://127.0.0.1:port", "not a URL"),
        ("identify eye.png --url irises", "http://"),
        ("verify eye.png eye.png", "--reference"),
        ("inspect eye.png --overlay eye.png", "would replace the input"),
        ("inspect eye.png --overlay nowhere/seen.png", "Cannot write"),
        ("enroll eye.png", "--subject"),
        ("enroll eye.png --subject ada --eye both", "left or right"),
        ("enroll missing.csv", "Cannot read missing.csv"),
        ("evaluate .", "belongs to no subject"),
        ("subjects --gallery staff erase ada", "options after erase"),
        ("subjects erase nobody", "subject_not_found"),
    ],
)
def test_an_ordinary_mistake_gives_one_line(site, run, save, monkeypatch, mistake, cause):
    site.open().close()
    save("eye.png", 1)
    if "--url" in mistake:
        monkeypatch.setenv("IRISMATCH_API_KEY", "key")
    finished = run(*mistake.split())
    (line,) = finished.err.splitlines()
    assert (finished.code, finished.out) == (2, "")
    assert cause in line


def test_a_files_name_cannot_rewrite_the_terminal(site, run, here):
    site.open().close()
    assert "Cannot read \\x1b[2J\\n.png" in run("identify", "\x1b[2J\n.png").err


def test_written_cells_stay_text_in_a_spreadsheet():
    file = StringIO(newline="")
    write_csv(file, [["=1+1", "+1", "-1", "@A1", "\t=1", "a;=1", "ada", -0.5]])
    assert next(csv.reader([file.getvalue()])) == [
        "'=1+1",
        "'+1",
        "'-1",
        "'@A1",
        "'\t=1",
        "a;=1",
        "ada",
        "-0.5",
    ]
    assert '"a;=1"' in file.getvalue()


@pytest.mark.parametrize(
    ("statement", "unneeded"),
    [
        ("import irismatch.cli", {"numpy", "pydantic", "httpx", "sqlalchemy"}),
        ("from irismatch import Client", {"onnxruntime", "faiss", "sqlalchemy", "httpx"}),
        ("import irismatch.gallery.service", {"alembic", "faiss", "httpx", "irismatch.synthetic"}),
    ],
)
def test_help_and_the_client_load_no_library_that_they_do_not_need(statement, unneeded):
    command = [sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert modules & {"irismatch", *unneeded} == {"irismatch"}
