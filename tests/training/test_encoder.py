import numpy as np
import pytest
import torch

from irismatch.errors import InvalidPack
from irismatch.imaging import Capture
from irismatch.recognition import Sketcher, compare_templates, templates
from irismatch.recognition.normalization import encoder_input
from irismatch.recognition.pipeline import Encoding, Pipeline
from irismatch.recognition.scoring import UPRIGHT
from irismatch.synthetic import generate_eye
from irismatch.training import encoder
from irismatch.training.augmentation import disturb, reframe
from irismatch.training.examples import generated_scenes
from irismatch.training.export import export, load_weights
from irismatch.training.loop import Schedule, fit
from irismatch.training.networks.encoder import resnet
from irismatch.training.networks.segmenter import Detector, Refiner
from irismatch.training.segmenter import DetectorTask, RefinerTask
from irismatch.training.sketcher import fit_sketcher

TASKS = {
    "encoder": lambda examples: encoder.EncoderTask(resnet(8), examples, Pipeline().encoding),
    "detector": lambda examples: DetectorTask(Detector(), [examples], Pipeline(), decoys=8),
    "refiner": lambda examples: RefinerTask(Refiner(), [examples], Pipeline()),
}


@pytest.fixture(scope="module")
def examples():
    return generated_scenes(range(4), captures=2)


def test_training_and_serving_give_the_same_score(recognizer):
    settings = recognizer.pack.pipeline.encoding
    network = resnet(predicts_quality=settings.predicts_quality).eval()
    load_weights(network, recognizer.pack, "encoder")
    found = [
        recognizer.extract(Capture(generate_eye(identity, capture, (320, 240), blur=blur).image))
        for identity in (1, 2)
        for capture, blur in enumerate([0.005, 0.005, 0.04, 0.04])
    ]
    with torch.no_grad():
        output = network(torch.from_numpy(np.stack([encoder_input(each.strip, settings) for each in found])))
        trained = encoder.served_scores(encoder.features_in(output))[UPRIGHT].amax(dim=0)
    stored = np.stack([each.template for each in found])
    served = compare_templates(stored, stored)
    mates = np.kron(np.eye(2), np.ones((4, 4))) > 0
    # Serving rounds to int8, and tries strangers at more poses.
    np.testing.assert_allclose(trained[mates], served[mates], atol=0.002)
    assert (trained.numpy() <= served + 0.002).all()
    assert np.median(np.abs(trained.numpy() - served)[~mates]) < 0.002


@pytest.mark.parametrize("make", TASKS.values(), ids=TASKS)
def test_a_network_learns_its_task(make, examples):
    torch.manual_seed(0)
    task = make(examples)
    batch = task.draw(np.random.default_rng(0))

    def loss():
        return task.train()(*map(torch.from_numpy, batch)).item()

    before = loss()
    fit("Learning", task, lambda rng: batch, Schedule(steps=12), checkpoint=None)
    assert loss() < 0.8 * before


def test_every_camera_and_mask_gives_an_image(examples):
    rng = np.random.default_rng(0)
    small = reframe(rng, examples[0], (64, 48), 20, (32, 24))
    images = [disturb(rng, small, harshness=2) for _ in range(600)]
    assert {(image.shape, image.dtype.name) for image in images} == {((48, 64), "uint8")}


def test_a_capture_that_is_predicted_worthless_leaves_the_gradients_finite(examples):
    task = encoder.EncoderTask(resnet(8, True), examples, Encoding(predicts_quality=True))
    torch.nn.init.constant_(task.network.quality[-1].bias, -30)
    task(*map(torch.from_numpy, task.draw(np.random.default_rng(0)))).backward()
    assert all(weights.grad.isfinite().all() for weights in task.parameters())


def test_a_killed_run_resumes_and_ends_where_an_unbroken_one_does(tmp_path):
    class Fitting(torch.nn.Linear):
        def forward(self, x):
            return (super().forward(x) - 1).square().mean()

    def run(checkpoint, killed_after=np.inf):
        torch.manual_seed(0)
        task, drawn = Fitting(3, 1), []

        def draw(rng):
            drawn.append(rng)
            if len(drawn) > killed_after:
                raise KeyboardInterrupt
            return [rng.random((4, 3), np.float32)]

        fit("Fitting", task, draw, Schedule(steps=160), checkpoint)
        return task.weight, len(drawn)

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "checkpoint", killed_after=130)
    weight, steps = run(tmp_path / "checkpoint")
    assert steps == 60
    assert torch.equal(weight, run(None)[0])


def test_a_checkpoint_holds_no_class_centres(examples, tmp_path):
    task = TASKS["encoder"](examples)
    fit("Learning", task, task.draw, Schedule(steps=1), tmp_path / "checkpoint")
    assert task.centres.centres.any()
    assert all(name.startswith("network.") for name in torch.load(tmp_path / "checkpoint")["objective"])


def test_the_codebook_keeps_most_of_a_sketch():
    some = templates.quantise(np.random.default_rng(0).uniform(-0.5, 0.5, (300, 4, 2, 128)))
    sketcher = Sketcher(**fit_sketcher(some))
    similarities = sketcher.sketch(some) @ sketcher.decode(sketcher.codes(some)).T
    assert similarities.argmax(axis=1).tolist() == list(range(300))
    assert similarities.diagonal().mean() > 0.6


def test_an_export_that_differs_from_the_network_is_refused():
    class Fickle(torch.nn.Module):
        def forward(self, x):
            return x + (1 if torch.compiler.is_exporting() else 2)

    with pytest.raises(InvalidPack, match="batch size 1"):
        export(Fickle(), (2,))
