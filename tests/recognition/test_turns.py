"""Threads take turns at small calls, and none waits for another's network."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from irismatch.errors import NoIris
from irismatch.imaging import Capture
from irismatch.recognition import Recognizer
from irismatch.recognition.turns import in_turn


def test_another_thread_waits_until_the_outermost_turn_is_given_up():
    with ThreadPoolExecutor(1) as pool, in_turn():
        with in_turn():
            other = pool.submit(in_turn()(lambda: "done"))
        with pytest.raises(TimeoutError):
            other.result(0.1)
        with in_turn(False):
            assert other.result(10) == "done"


def test_a_refused_image_gives_up_its_turn(recognizer, eyes):
    with pytest.raises(NoIris):
        recognizer.extract(Capture(np.zeros((480, 640), np.uint8)))
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(recognizer.extract, Capture(eyes.image(1))).result(10)
    assert not found.quality.reasons()


def test_two_threads_run_the_encoder_at_once_and_get_their_own_templates(recognizer, eyes, monkeypatch):
    captures, shared = [Capture(eyes.image(iris)) for iris in (1, 2)], Recognizer(recognizer.pack)
    session, both = shared.encoder._network._session, threading.Barrier(2, timeout=10)
    run = session.run
    monkeypatch.setattr(session, "run", lambda *arguments: (both.wait(), run(*arguments))[1])
    with ThreadPoolExecutor(2) as pool:
        together = [found.template for found in pool.map(shared.extract, captures)]
    assert np.array_equal(together, [recognizer.extract(capture).template for capture in captures])
