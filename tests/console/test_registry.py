"""The pages that keep the registry, each worked by keyboard."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect
from sqlalchemy import update

from console.browsing import MARKUP
from frames import BLANK
from irismatch.storage.tables import subjects
from sites import wait_until


def answer(console, opener, action, **typed):
    """Opens a dialog, fills in the fields whose labels start with these words, and sends it."""
    console.press(console.button(opener))
    for label, text in typed.items():
        console.dialog.get_by_label(label).fill(text)
    console.press(console.dialog.get_by_role("button", name=action, exact=True))


def status(served, key):
    return served.http.get("/me", headers={"Authorization": f"Bearer {key}"}).status_code


def test_a_subject_is_renamed_relabelled_and_merged_with_a_history(console, page, served, eyes):
    left, right = served.enroll("1O42", eyes.png(1), eyes.png(2), eye=["left", "right"])
    served.enroll("2077", eyes.png(1, 1), allow_duplicate=True)
    console.open_subject("1O42")
    rows = console.region("Samples").locator("tbody tr")
    expect(rows).to_contain_text([f"Sample {left}Left eye", f"Sample {right}Right eye"])

    answer(console, "Rename", "Rename", New="2077")
    expect(console.dialog).to_contain_text("That id is taken")
    console.dialog.get_by_label("New id").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(console.report).to_have_text(f"Renamed 1O42 to {MARKUP}.")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)

    console.press(console.button(f"Relabel sample {left}"))
    page.keyboard.press("ArrowDown")
    console.press(console.button("Relabel"))
    expect(rows).to_contain_text(["Right eye", "Left eye"])

    answer(console, "Merge", "Continue", other="2077")
    expect(console.dialog).to_contain_text("The id 2077 goes away")
    console.press(console.dialog.get_by_role("button", name="Merge"))
    expect(rows).to_have_count(3)
    assert served.stored() == {MARKUP: ["right", "left", "right"]}
    for words in ("Enroll", "Rename subject", "Was 1O42", "Relabel sample", "Took in 2077"):
        expect(console.region("History")).to_contain_text(words)

    answer(console, "Erase subject", "Erase")
    expect(console.report).to_have_text(f"Erased {MARKUP} with 3 samples.")
    assert served.stored() == {}


def test_a_subject_is_suspended_resumed_and_given_an_expiry(console, page, served, eyes):
    served.enroll("ada", eyes.png(1))
    console.open_subject("ada")
    console.press(console.button("Suspend"))
    expect(console.button("Resume")).to_be_visible()
    console.open("Identify")
    console.choose(eyes.png(1, 1))
    console.submit("Identify")
    expect(console.result).to_contain_text(
        "No matchThe threshold is reached, but a subject with this iris is suspended"
    )
    console.result.get_by_role("link", name="ada").click()
    console.press(console.button("Resume"))
    expect(console.button("Suspend")).to_be_visible()
    assert served.http.upload("/identify", eyes.png(1, 1)).json()["match"]

    # The browser's clock is 5.5 hours ahead of UTC.
    answer(console, "Set expiry", "Save", Expires="2020-03-01T12:00")
    expect(page.locator(".overview")).to_contain_text("Expired")
    assert served.http.get("/subjects/ada").json()["expires_at"] == "2020-03-01T06:30:00Z"
    console.press(console.button("Set expiry"))
    expect(page.get_by_label("Expires")).to_have_value("2020-03-01T12:00")
    page.keyboard.press("Escape")
    answer(console, "Set expiry", "Save", Expires="")
    expect(page.locator(".overview")).to_contain_text("Active")


def test_duplicates_are_merged_dismissed_or_erased(console, page, served, eyes):
    for identity, name in enumerate(("ada", "ben", "cy"), 1):
        served.enroll(name, eyes.png(identity))
        served.enroll(f"{name}-2", eyes.png(identity, 1), allow_duplicate=True)
    console.open("Duplicates")
    pairs = page.get_by_role("article")
    expect(pairs).to_have_count(3)
    answer(console, "Erase cy-2", "Erase")
    expect(pairs).to_have_count(2)
    answer(console, "Merge into this one: ben-2", "Merge")
    expect(pairs).to_have_count(1)
    answer(console, "They are two people", "Keep both")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert served.stored() == {"ada": [None], "ada-2": [None], "ben-2": [None, None], "cy": [None]}


def test_a_held_import_is_found_and_accepted(console, page, served, eyes):
    served.enroll("ada", eyes.png(1))
    with served.site.sql() as connection:
        connection.execute(update(subjects).values(held=True))
    served.enroll("ben", eyes.png(2))
    console.open("Subjects")
    page.get_by_label("Only held imports").check()
    expect(page.locator("tbody tr")).to_contain_text(["adaHeld import"])
    expect(page.locator("tbody tr")).to_have_count(1)
    console.press(page.get_by_role("link", name="ada"))
    answer(console, "Accept", "Accept")
    expect(page.locator(".overview")).to_contain_text("Active")
    assert not served.http.get("/subjects/ada").json()["held"]


def test_the_log_is_filtered_and_charted(console, page, served, eyes):
    served.enroll("ada", eyes.png(1))
    door = {"Authorization": f"Bearer {served.new_key('match', name='<b>gate')}"}
    for image in (eyes.png(1, 1), eyes.png(2), BLANK, BLANK):
        served.http.upload("/identify", image, headers=door)
    wait_until(lambda: len(served.http.get("/audit", params={"key": "<b>gate"}).json()["entries"]) == 4)
    console.open("Audit")
    rows = console.region("Entries").locator("tbody tr")

    def filter_by(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")

    filter_by("Key", "<b>gate")
    expect(rows).to_contain_text(["No iris", "No iris", "No match", "Matchada"])
    expect(page.get_by_label("Requests by key").get_by_role("cell")).to_have_text(
        ["<b>gate", "1", "1", "2", "0"]
    )
    bar = console.region("Summary").get_by_role(
        "img", name="Done or matched: 1, Not matched: 1, Image refused: 2"
    )
    matched, _, refused = (part.bounding_box()["height"] for part in bar.locator("div").all())
    assert abs(refused - 2 * matched) < 1 < matched
    filter_by("Outcome", "No iris")
    expect(rows).to_have_count(2)
    filter_by("Outcome", "")
    filter_by("Subject id", "ada")
    expect(rows).to_have_count(1)
    today = datetime.now(UTC).date()
    for day, count in ((today - timedelta(days=1), 0), (today, 1)):
        page.get_by_label("To (UTC)").fill(str(day))
        console.press(console.button("Filter"))
        expect(page.locator(".loading")).to_have_count(0)
        expect(rows).to_have_count(count)


def test_a_key_is_made_rotated_expired_and_revoked(console, page, served):
    def copy_secret():
        secret = page.get_by_role("textbox", name="Secret").input_value()
        console.press(console.button("I have copied it"))
        # A closed dialog has no role, and is removed a moment later.
        expect(page.locator("dialog")).to_have_count(0)
        assert secret not in page.content()
        return secret

    console.open("Keys")
    answer(console, "New key", "Make key", Name=MARKUP)
    expect(console.dialog).to_contain_text("Tick at least one scope")
    for name in ("match", "default"):
        console.tab_to(page.get_by_role("checkbox", name=name))
        page.keyboard.press("Space")
    console.press(console.button("Make key"))
    first = copy_secret()
    me = served.http.get("/me", headers={"Authorization": f"Bearer {first}"}).json()
    assert (me["name"], me["scopes"], me["galleries"]) == (MARKUP, ["match"], ["default"])

    console.press(console.button(f"Rotate {MARKUP}"))
    page.keyboard.press("End")
    console.press(console.button("Rotate"))
    second = copy_secret()
    assert (status(served, first), status(served, second)) == (401, 200)

    for expiry, report, expected in (("2020-01-01T00:00", "works until", 401), ("", "has no expiry", 200)):
        answer(console, f"Set expiry of {MARKUP}", "Save", Expires=expiry)
        expect(console.report).to_contain_text(report)
        assert status(served, second) == expected
    answer(console, f"Revoke {MARKUP}", "Revoke")
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("Revoked")
    assert status(served, second) == 401


def test_a_gallery_is_made_changed_and_erased(console, page, served, eyes):
    console.open("Galleries")
    answer(console, "New gallery", "Make gallery", Name="default")
    expect(console.dialog).to_contain_text("A gallery has this name already")
    console.dialog.get_by_label("Name").fill("lab ")
    page.keyboard.press("Enter")
    page.get_by_role("combobox", name="Gallery", exact=True).select_option("lab")

    served.http.put("/galleries/lab", json={"fpir": 3e-4}).raise_for_status()
    console.press(console.button("Change lab"))
    page.get_by_label("stranger is verified").select_option("1 in 1 million")
    page.get_by_label("Captures").select_option("Infrared and visible")
    console.press(console.button("Save"))
    expect(console.report).to_have_text("Changed the gallery lab.")
    lab = served.http.get("/galleries").json()["galleries"][1]
    assert (lab["fmr"], lab["fpir"], lab["spectrum"]) == (1e-6, 3e-4, "mixed")

    served.enroll("ada", eyes.png(1), gallery="lab")
    console.press(console.button("Erase lab"))
    expect(console.dialog).to_contain_text("You will erase 1 subject with 1 sample.")
    console.press(console.button("Erase"))
    expect(page.get_by_role("combobox", name="Gallery", exact=True)).to_have_value("")
    expect(console.report).to_have_text("Erased the gallery lab.")
    assert len(served.http.get("/galleries").json()["galleries"]) == 1
