"""A backup of the first schema, which also opens as a database."""

import pytest

from released import release
from sites import add_crowd

STORED = release.FOLDER.with_name("stored-gallery")


@pytest.mark.parametrize("open_site", [release.opened, release.restored])
def test_the_stored_gallery_still_matches_and_takes_a_new_model(tmp_path, open_site):
    site, probe = open_site(tmp_path, STORED / "gallery.db"), STORED / "probe.png"
    with site.open() as service:
        add_crowd(service, 40, "staff")
    with release.local_client(site, "staff") as client:
        assert [sample.eye for sample in client.subject("Zoë/007").samples] == ["left", "right"]
        found = client.identify(probe)
        assert found.subject_id == "Zoë/007"
        # This small pack's templates are smooth, and lose more to today's score than a real pack's.
        assert found.candidates[0].score >= 0.8 * float((STORED / "score.txt").read_text())
        assert "re-encoded: 2" in release.run(site, "models", "activate", "default", "--force")
        assert client.identify(probe).subject_id == "Zoë/007"
