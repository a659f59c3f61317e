import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irismatch.errors import DeviceUnavailable, InvalidPack, PoorQuality
from irismatch.imaging import Capture
from irismatch.recognition import Pack, Recognizer, bundled_packs, fit_calibration
from irismatch.synthetic import generate_photo

FORMAT_1 = Path(__file__).parents[1] / "data" / "tiny.pack"


def test_three_packs_are_bundled():
    assert bundled_packs() == ["default", "ocanet", "synthetic"]


@pytest.mark.parametrize("name", bundled_packs())
def test_a_bundled_pack_is_small_and_tells_eyes_apart(name, eyes):
    recognizer = Recognizer(name)
    assert len(recognizer.pack.data) < 10_000_000
    assert recognizer.pack.name == name.replace("default", "synthetic")
    assert recognizer.pack.terms in recognizer.pack.card
    assert recognizer.compare(eyes.png(1), eyes.png(1, 1)).match
    assert not recognizer.compare(eyes.png(1), eyes.png(2)).match


def test_a_new_calibration_leaves_the_templates_alone(recognizer):
    refitted = recognizer.pack.with_calibration(fit_calibration(np.linspace(0, 0.2, 500)))
    assert refitted.template_hash == recognizer.pack.template_hash
    assert refitted.calibration != recognizer.pack.calibration


def test_another_encoder_changes_the_hash(recognizer):
    changed = Pack.from_parts({**recognizer.pack.parts, "encoder.onnx": b"other"})
    assert changed.template_hash != recognizer.pack.template_hash
    with pytest.raises(InvalidPack, match=r"encoder\.onnx"):
        Recognizer(changed)


@settings(max_examples=15)
@given(st.floats(0.001, 0.99), st.booleans())
def test_a_damaged_pack_is_refused(recognizer, where, cut):
    data = bytearray(recognizer.pack.data)
    position = int(where * len(data))
    data[position] ^= 0xFF
    with pytest.raises(InvalidPack):
        Pack(bytes(data[:position] if cut else data))


def test_a_pickle_in_a_pack_is_not_run(recognizer):
    pickled = io.BytesIO()
    np.savez(pickled, projection=np.array([print], dtype=object))
    pack = Pack.from_parts({**recognizer.pack.parts, "sketcher.npz": pickled.getvalue()})
    with pytest.raises(InvalidPack, match="damaged"):
        pack.sketcher  # noqa: B018


def test_an_unknown_name_lists_the_bundled_packs():
    with pytest.raises(InvalidPack, match="Bundled packs: default"):
        Pack.load("defualt")


def test_cuda_works_or_fails_loudly(recognizer):
    if recognizer.device == "cuda":
        assert Recognizer(device="cuda").device == "cuda"
    else:
        with pytest.raises(DeviceUnavailable, match="CUDA is not usable"):
            Recognizer(device="cuda")


def test_serving_does_not_import_torch():
    code = "import sys, irismatch.cli, irismatch.api.app; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def with_manifest(pack, **fields):
    manifest = json.loads(pack.parts["manifest.json"]) | fields
    return Pack.from_parts({**pack.parts, "manifest.json": json.dumps(manifest).encode()})


@pytest.mark.parametrize(
    "change",
    [
        {"detecting": {"typical_radius": 25}},
        {"refining": {"ray_length": 1.3}},
        {"encoding": {"black_level": 30}},
        {"encoding": {"detail_window": [5, 9]}},
    ],
)
def test_a_field_that_shapes_templates_changes_them_and_the_hash(eyes, change):
    before = Pack.load(FORMAT_1)
    after = with_manifest(before, format=2, pipeline=change)
    assert after.template_hash != before.template_hash
    first, second = (Recognizer(pack).extract(Capture(eyes.image(1))).template for pack in (before, after))
    assert (first != second).any()


def test_quality_limits_come_from_the_pack_and_leave_its_hash_alone(eyes):
    before = Pack.load(FORMAT_1)
    limits = {"search": {"score": 99, "usable_area": 0, "iris_radius": 0}}
    after = with_manifest(before, format=2, pipeline=before.pipeline.model_dump(), quality_limits=limits)
    assert after.model == before.model
    with pytest.raises(PoorQuality):
        Recognizer(after).accept(Capture(eyes.image(1)))


@pytest.mark.parametrize("fields", [{"format": 3}, {"pipeline": {"encoding": {"gamma": 2}}}])
def test_a_pack_from_a_later_version_is_refused(fields):
    with pytest.raises(InvalidPack, match="format known here"):
        with_manifest(Pack.load(FORMAT_1), **fields)


def test_a_recognizer_leaves_its_hosts_opencv_threads_alone():
    code = "import sys, cv2; cv2.setNumThreads(3); from irismatch import Recognizer; Recognizer()"
    assert subprocess.run([sys.executable, "-c", f"{code}; sys.exit(cv2.getNumThreads())"]).returncode == 3


def test_only_a_pack_that_is_calibrated_for_colour_takes_it(recognizer):
    photo = generate_photo(1)
    assert recognizer.compare(photo, generate_photo(1, 1)).match
    with pytest.raises(PoorQuality, match="reads no colour"):
        Recognizer(FORMAT_1).compare(photo, photo)
