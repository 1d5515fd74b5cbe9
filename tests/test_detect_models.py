"""Networks and losses against ultralytics, and saved models."""

import http.server
import json
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from detect_data import QUICK, command, shapes

from synthgen import InputError
from synthgen.detect import anchors, checkpoints, devices, predict, pretrained, train, upstream
from synthgen.detect.aligned_loss import AlignedLoss
from synthgen.detect.batches import Batch
from synthgen.detect.free_loss import FreeLoss
from synthgen.detect.losses import AnchorLoss, complete_iou
from synthgen.detect.metrics import centred, corners, overlaps
from synthgen.detect.network import Network

NAMES = ["a", "b", "c"]


def random_batch(seed, side=96, images=3, boxes=12):
    random = np.random.default_rng(seed)
    xywh = np.hstack((random.uniform(0.2, 0.8, (boxes, 2)), random.uniform(0.05, 0.4, (boxes, 2)))) * side
    pixels = random.integers(256, size=(images, side, side, 3), dtype=np.uint8)
    owners, class_ids = np.sort(random.integers(images, size=boxes)), random.integers(3, size=boxes)
    return Batch(pixels, owners, corners(xywh).astype(np.float32), class_ids, np.ones((images, 3), bool))


def as_input(batch):
    return devices.as_input(torch.from_numpy(batch.pixels), torch.device("cpu"))


def stock_model(config, path):
    """ultralytics' own model, with batch statistics that let a signal through, and its checkpoint."""
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    model = DetectionModel(config, nc=3, verbose=False)
    model.names, model.args = dict(enumerate(NAMES)), SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
    for layer in model.modules():
        layer.momentum = 1.0
    model(as_input(random_batch(0)))
    torch.save({"model": model, "train_args": {"imgsz": 96}}, path)
    return model


@pytest.mark.parametrize("config", ["yolov5n", "yolov8n", "yolov10n", "yolo11n", "yolo26n"])
def test_ultralytics_checkpoints_give_its_boxes_and_its_loss(config, tmp_path):
    from ultralytics.utils.loss import v8DetectionLoss

    theirs = stock_model(f"{config}.yaml", tmp_path / "theirs.pt")
    saved = checkpoints.load(tmp_path / "theirs.pt")
    assert (saved.model, saved.names, saved.sizes) == (config + "u" * (config == "yolov5n"), NAMES, [96])
    ours, batch = saved.network(), random_batch(1)
    with torch.no_grad():
        expected = theirs.eval()(as_input(batch))[0].transpose(1, 2)
        fused = ours.fused()
        torch.testing.assert_close(torch.cat(fused.decode(fused(as_input(batch))), 2), expected, atol=0.05, rtol=0.01)

    labels = {"batch_idx": batch.images, "cls": batch.class_ids, "bboxes": centred(batch.boxes) / 96}
    outputs = theirs.train()(as_input(batch))
    wanted = v8DetectionLoss(theirs)(
        outputs.get("one2many", outputs), {k: torch.tensor(v).float() for k, v in labels.items()}
    )[0]
    parts = FreeLoss(ours)(ours(as_input(batch)), batch) * len(batch.pixels)
    torch.testing.assert_close(parts, wanted, rtol=2e-3, atol=1e-5)
    parts.sum().backward(), wanted.sum().backward()
    first, second = (model.model[0].conv.weight.grad for model in (ours, theirs))
    assert (first - second).norm() < 0.02 * second.norm()


def test_the_official_weights_find_the_people_and_the_bus(data):
    photo = upstream.CONFIGS.parents[1] / "assets" / "bus.jpg"
    found = predict(data / "weights/yolov5n.pt", photo, conf=0.35)[photo]
    names = checkpoints.load(data / "weights/yolov5n.pt").names
    assert sorted(names[class_id] for class_id in found.class_ids) == ["bus"] + ["person"] * 4
    assert overlaps(found.boxes[found.class_ids == names.index("bus")], np.array([[0.02, 0.21, 0.99, 0.69]])) > 0.85


@pytest.mark.parametrize(("name", "millions"), [("yolov5n", 1.9), ("yolov5s", 7.2), ("yolov5m", 21.2)])
def test_the_classic_models_have_their_published_sizes(name, millions):
    network = Network(name, [str(index) for index in range(80)])
    assert sum(each.numel() for each in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.05)


def test_complete_iou_is_ultralytics():
    from ultralytics.utils.metrics import bbox_iou

    first, second = (torch.from_numpy(random_batch(seed, boxes=200).boxes) for seed in (0, 1))
    torch.testing.assert_close(complete_iou(first, second), bbox_iou(first, second, xywh=False, CIoU=True)[:, 0])


@pytest.mark.parametrize("kind", [AnchorLoss, AlignedLoss])
def test_each_loss_of_the_classic_head_leads_to_the_labelled_boxes(kind):
    """Logits that are free to move must come to decode as the labels."""
    batch, head = random_batch(2, boxes=5), anchors.AnchorHead(3, [8, 8, 8])
    levels = [torch.zeros(3, 96 // stride, 96 // stride, 3, 8, requires_grad=True) for stride in anchors.STRIDES]
    loss, optimizer = kind(head, 0.5, 1), torch.optim.Adam(levels, 0.3, (0.8, 0.9))
    for _ in range(120):
        optimizer.zero_grad()
        loss(levels, batch).sum().backward()
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.97
    boxes, scores = (each.detach().numpy() for each in head.decode(levels))
    for image in range(3):
        rows, class_ids = np.nonzero(scores[image] > 0.8)
        here = batch.images == image
        fit = overlaps(corners(boxes[image, rows]), batch.boxes[here]) * (class_ids[:, None] == batch.class_ids[here])
        assert (fit.max(0, initial=0) > 0.9).all() and (fit.max(1, initial=0) > 0.7).all()


@pytest.mark.parametrize(("name", "kind"), [("yolov5n", AnchorLoss), ("yolov5n", AlignedLoss), ("yolov5nu", FreeLoss)])
def test_a_sure_find_of_an_unlabelled_class_costs_nothing(name, kind):
    network, batch = Network(name, NAMES), random_batch(0, boxes=0)
    loss = kind(network.head, 0.5, 1) if network.classic else kind(network)
    levels = [torch.full_like(level, -20) for level in network(as_input(batch))]
    levels[0][0, 3, 3, ..., -1] = levels[0][0, 3, 3, ..., 4] = 8
    partly = batch._replace(known=np.tile([True, True, False], (3, 1)))
    otherwise = batch._replace(known=np.tile([True, False, True], (3, 1)))
    assert loss(levels, partly).sum() < 1e-3 * loss(levels, batch).sum()
    assert loss(levels, otherwise).sum() > 0.8 * loss(levels, batch).sum()


def test_a_candidate_between_two_boxes_learns_the_class_of_the_one_that_it_fits():
    boxes = corners(np.array([[44, 44, 10, 13], [44, 44, 25, 30]], np.float32))  # the first is an anchor's own size
    batch = random_batch(0, images=1)._replace(images=np.zeros(2, int), boxes=boxes, class_ids=np.arange(2))
    levels = [torch.zeros(1, 96 // stride, 96 // stride, 3, 8, requires_grad=True) for stride in anchors.STRIDES]
    AlignedLoss(anchors.AnchorHead(3, [8, 8, 8]), 0.5, 1)(levels, batch).sum().backward()
    first, second, absent = levels[0].grad[0, 5, 5, 0, 5:].tolist()
    assert first < 0 < second == pytest.approx(absent)


def test_anchors_move_only_for_boxes_that_they_cannot_reach():
    coco = np.reshape(anchors.COCO_ANCHORS, (9, 2)).astype(float)
    assert anchors.fitted(np.array([[40.0, 50], [200, 100]]), coco) is coco
    rods = np.random.default_rng(0).uniform((300, 4), (500, 8), (100, 2))
    assert anchors.misfit(rods, anchors.fitted(rods, coco)).min(1).max() < anchors.REACH


@pytest.mark.parametrize("name", ["yolov5n", "yolov5nu"])
def test_a_class_keeps_its_weights_by_name(name, tmp_path):
    before = Network(name, NAMES).eval()
    after = Network(name, ["new", "c", "a"], before.state_dict()).eval()
    pretrained.transfer(checkpoints.Saved(name, NAMES, before.state_dict()), after, tmp_path)
    (boxes, scores), (new_boxes, new_scores) = (net.decode(net(as_input(random_batch(0)))) for net in (before, after))
    torch.testing.assert_close(new_boxes, boxes)
    torch.testing.assert_close(new_scores[..., 1:], scores[..., [2, 0]], atol=1e-9, rtol=1e-5)


def test_opening_a_checkpoint_runs_none_of_its_code(tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": Writes()}, tmp_path / "model.pt")
    with pytest.raises(InputError, match=r"model\.pt"):
        checkpoints.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_format_1_keeps_opening(tmp_path):
    """Built by hand, with ultralytics' names for the weights, so that no change of ours can move it."""
    weights = stock_model("yolov5n.yaml", tmp_path / "theirs.pt").state_dict()
    settings = json.dumps({"model": "yolov5nu", "names": NAMES, "sizes": [96], "iou": 0.6})
    content = {"synthgen_format": 1, "settings": settings, "weights": weights}
    content |= {"trained_on": torch.tensor([5]), "picked_on": torch.tensor([-7])}
    torch.save(content, tmp_path / "model.pt")
    saved = checkpoints.load(tmp_path)
    assert (saved.sizes, saved.trained_on, saved.picked_on, saved.mirror) == ([96], {5}, {-7}, False)
    assert torch.equal(saved.network().model[0].conv.weight, weights["model.0.conv.weight"])
    torch.save(content | {"synthgen_format": 2}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="newer synthgen"):
        checkpoints.load(tmp_path)


@pytest.mark.parametrize("content", [b"", b"<html>log in</html>", b"PK\x03\x04" + bytes(100)])
def test_a_damaged_model_is_named(content, tmp_path):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.pt: is damaged"):
        checkpoints.load(tmp_path)


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder that a local server offers as the weights' home, and the paths that were asked for."""
    (folder := tmp_path / "published").mkdir()
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("SYNTHGEN_WEIGHTS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SYNTHGEN_CACHE", str(tmp_path / "cache"))
        yield folder, asked
        server.shutdown()


def test_pretrained_weights_are_the_default_and_are_downloaded_once(publisher, tmp_path):
    folder, asked = publisher
    theirs = stock_model("yolov5n.yaml", folder / "yolov5nu.pt")
    for name in ("first", "second"):
        run = train(shapes(tmp_path / f"{name}-data"), tmp_path / name, model="yolov5nu", epochs=1, freeze=True)
    assert asked == ["/yolov5nu.pt"]
    saved = checkpoints.load(run.folder)
    assert saved.names == ["red", "blue"]
    assert torch.equal(saved.weights["model.0.conv.weight"], theirs.model[0].conv.weight)


@pytest.mark.parametrize("served", [None, b"<html>log in</html>"])
def test_without_the_weights_training_stops_and_says_how_to_supply_them(served, publisher, tmp_path):
    if served:
        (publisher[0] / "yolov5n.pt").write_bytes(served)
    result = command("train", shapes(tmp_path / "data"), "-o", tmp_path / "run")
    assert result.exit_code == 2 and "--weights FILE" in result.stderr and "--weights none" in result.stderr
    assert not (tmp_path / "run").exists() and not list(tmp_path.glob("cache/weights/*"))


def test_weights_of_another_model_are_refused(tmp_path):
    checkpoints.save(tmp_path / "n.pt", checkpoints.Saved("yolov5n", NAMES, Network("yolov5n", NAMES).state_dict()))
    with pytest.raises(InputError, match="of a yolov5n do not fit the model yolov5s"):
        train(shapes(tmp_path / "data"), tmp_path / "run", **QUICK | {"weights": tmp_path / "n.pt"}, model="yolov5s")
