from itertools import product

import numpy as np
import pytest
from PIL import Image

from irismatch.recognition import Pack, fit_calibration
from irismatch.synthetic import generate_photo


@pytest.fixture
def people(save):
    def people(subjects, captures):
        for identity, capture in product(range(1, subjects + 1), range(captures)):
            # Captures repeat, because generating them takes longer than reading them.
            save(f"people/{identity}/{capture}.png", identity, capture % 2)
        return "people"

    return people


def test_few_pairs_keep_the_templates_and_loosen_no_threshold(run, people, save, recognizer):
    assert run("calibrate", people(8, 2), "--out", "site.pack", "--json").json()["pairs"] == 16 * 14 / 2
    before, after = recognizer.pack, Pack.load("site.pack")
    assert after.template_hash == before.template_hash
    assert after.calibration != before.calibration
    for fmr in (1e-2, 1e-5, 1e-10):
        assert after.calibration.threshold(fmr).value >= before.calibration.threshold(fmr).value

    for copy in range(2, 12):
        save(f"people/1/{copy}.png", 1)
    # Only eight of that iris's twelve images count.
    assert f"{8 * 14 + 14 * 12 // 2} impostor pairs" in run("calibrate", "people", "--out", "site.pack").out


def test_a_fresh_calibration_owes_nothing_to_the_old_and_counts_each_condition(run, people, here, recognizer):
    recognizer.pack.with_calibration(fit_calibration([0.9] * 100)).save(here / "new.pack")
    options = ["--model", "new.pack", "--fresh", "--condition", "motion", "--fitted-on", "volunteers"]
    found = run("calibrate", people(25, 4), "--out", "site.pack", "--json", *options).json()
    assert found["thresholds"]["verify_default"] < 0.3
    assert "4,800 impostor pairs of 25 volunteers, and some of them degraded (motion)" in found["fitted_on"]
    assert [group["condition"] for group in found["groups"]] == ["clean", "motion"]
    assert found["groups"][0]["false_matches"]["1e-3"]["expected"] == pytest.approx(4.8)


def test_colour_files_are_also_counted_as_saved_in_grey(run, here):
    for identity, capture in np.ndindex(32, 3):
        (here / f"photos/{identity}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(generate_photo(identity, capture, size=(240, 180))).save(
            f"photos/{identity}/{capture}.png"
        )
    found = run("calibrate", "photos", "--out", "site.pack", "--json", "--condition", "radius-24").json()
    assert [group["condition"] for group in found["groups"]] == ["clean", "radius-24", "saved-as-grey"]


def test_too_few_pairs_replace_no_calibration(run, people):
    finished = run("calibrate", people(8, 2), "--out", "site.pack", "--fresh")
    assert (finished.code, "112 pairs" in finished.err) == (2, True)


@pytest.mark.parametrize(("subjects", "options"), [(1, []), (21, ["--fresh", "--condition", "clean"])])
def test_calibration_stops_at_one_iris_under_two_ids(run, people, save, here, subjects, options):
    save("people/bob/1.png", 1)
    finished = run("calibrate", people(subjects, 3), "--out", "site.pack", *options)
    assert "'1' and 'bob' seem to share an iris" in finished.err
    assert not (here / "site.pack").exists()


def test_calibration_starts_from_the_active_pack(run, people, service):
    assert run("models", "activate", "ocanet").code == 0
    active = Pack.load("ocanet")
    finished = run("calibrate", people(8, 2), "--out", "site.pack")
    assert active.model in finished.out
    assert Pack.load("site.pack").template_hash == active.template_hash


def test_with_no_database_the_setting_names_the_pack_and_none_is_made(run, people, here, monkeypatch):
    monkeypatch.setenv("IRISMATCH_MODEL", "ocanet")
    run("calibrate", people(8, 2), "--out", "site.pack")
    assert Pack.load("site.pack").template_hash == Pack.load("ocanet").template_hash
    assert not list(here.rglob("*.db"))


@pytest.mark.parametrize("command", ["calibrate", "train"])
def test_a_database_that_cannot_be_read_stops_the_command(run, people, here, monkeypatch, command):
    (here / "broken.db").write_text("not a database" * 100)
    monkeypatch.setenv("IRISMATCH_DATABASE_URL", f"sqlite:///{here / 'broken.db'}")
    finished = run(command, people(2, 1), "--out", "site.pack")
    assert (finished.code, finished.err.split(":")[0]) == (2, "storage_unavailable")
