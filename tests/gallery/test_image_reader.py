import math
import threading
import time

import numpy as np
import pytest

from irismatch.errors import NoIris
from irismatch.gallery.image_reader import ImageReader
from irismatch.imaging import encode_png


def flat(level, side=8):
    return encode_png(np.full((side, side), level, np.uint8))


def test_frames_are_read_side_by_side_and_come_back_in_order():
    together = threading.Barrier(4, timeout=10)

    def work(capture):
        level = int(capture.image[0, 0])
        together.wait()
        time.sleep(0.01 * (4 - level))
        if level % 2:
            raise NoIris("None.")
        return [level]

    found, refused = ImageReader(4, math.inf).read([*map(flat, range(4)), b"text"], work)
    assert list(found.items()) == [(0, [0]), (2, [2])]
    assert [image.index for image in refused] == [1, 3, 4]


def test_one_requests_large_files_are_decoded_in_turn():
    found = ImageReader(4, math.inf).read_all([flat(0, 2100)] * 3, lambda _: [threading.get_ident()])
    assert list(found.values()) == [[threading.get_ident()]] * 3


def test_a_failure_in_one_frame_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        ImageReader(2, math.inf).read([flat(1), flat(0)], lambda capture: [1 / int(capture.image[0, 0])])
