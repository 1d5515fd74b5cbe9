"""Poses, intrinsics, depth and whole boxes, against geometry reckoned here from the model's own file."""

import cv2
import model_files as make
import numpy as np
import pytest
import trimesh

import synthgen


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    """A lopsided convex solid in millimetres, far from its file's origin."""
    corners = [[0, 0, 0], [90, 0, 0], [0, 60, 0], [0, 0, 40], [90, 60, 10]]
    faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 4, 3], [2, 3, 4], [1, 2, 4]]
    mesh = trimesh.Trimesh(np.add(corners, [500, -200, 70]), faces)
    return mesh, make.write(tmp_path_factory.mktemp("block") / "block.ply", mesh.export(file_type="ply"))


@pytest.fixture(
    scope="module", params=[("raster", "image"), ("raster", "physical"), ("cycles", "physical")], ids="-".join
)
def samples(request, block):
    engine, scale = request.param
    scenario = make.plain(
        {"block": {"models": block[1], "units": "mm"}},
        objects={"count": 3, "scale": scale, "size": 0.8, "margin": 0, "rotation": "uniform"},
        camera={"distance": 0.25, "fov": [35, 60]},
        image={"width": 240, "height": 180},
        labels={"depth": True, "amodal": True},
        cycles={"samples": 1, "denoise": False},
        engine=engine,
    )
    return scale, list(synthgen.stream(scenario, count=8, workers=1))


def posed(mesh, one):
    pose = one["pose"]
    return mesh.vertices @ np.transpose(pose["rotation"]) * pose["scale"] + pose["translation"]


def ray_cast(mesh, one, record, pad=0):
    """The depth at which each pixel's ray enters the convex solid, or infinity."""
    points = posed(mesh, one)
    normals = trimesh.Trimesh(points, mesh.faces, process=False).face_normals
    x, y = np.meshgrid(np.arange(-pad, record["width"] + pad), np.arange(-pad, record["height"] + pad))
    slopes = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(record["intrinsics"]).T @ normals.T
    crossings = (normals * points[mesh.faces[:, 0]]).sum(1) / slopes
    enters, leaves = np.where(slopes < 0, crossings, 0).max(2), np.where(slopes > 0, crossings, np.inf).min(2)
    return np.where(enters < leaves, enters, np.inf)


def test_the_mesh_projects_onto_its_mask(samples, block):
    offsets = []
    for sample in samples[1]:
        depths = np.array([ray_cast(block[0], one, sample.record) for one in sample.record["objects"]])
        for mask, depth in zip(sample.masks, depths):
            expected = np.isfinite(depth) & (depth == depths.min(0))
            assert (mask & expected).sum() / (mask | expected).sum() > 0.88
            offsets.append(np.argwhere(mask).mean(0) - np.argwhere(expected).mean(0))
    assert np.abs(np.median(offsets, 0)).max() < 0.15  # half a pixel off in the intrinsics would show


def test_depth_is_the_distance_along_the_axis(samples, block):
    for sample in samples[1]:
        expected = np.min([ray_cast(block[0], one, sample.record) for one in sample.record["objects"]], 0)
        inside = cv2.erode(np.isfinite(expected).astype(np.uint8), np.ones((3, 3))) > 0
        assert np.quantile(np.abs(sample.depth[inside] / expected[inside] - 1), 0.8) < 1e-3
        assert not sample.depth[~sample.masks.any(0)].any()


def test_a_physical_pose_is_in_metres(samples):
    scale, drawn = samples
    scales = [one["pose"]["scale"] for sample in drawn for one in sample.record["objects"]]
    assert np.allclose(scales, 0.001) == (scale == "physical")


def test_a_partly_hidden_object_has_both_boxes_and_its_share(samples, block):
    shares = []
    for sample in samples[1]:
        for one, mask in zip(sample.record["objects"], sample.masks):
            seen = posed(block[0], one) @ np.transpose(sample.record["intrinsics"])
            corners = seen[:, :2] / seen[:, 2:] + 0.5
            assert one["whole_box"] == pytest.approx([*corners.min(0), *corners.max(0)], abs=1)
            rows, columns = np.nonzero(mask)
            assert one["box"] == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            shares.append(mask.sum() / cv2.contourArea(cv2.convexHull(corners.astype("f4"))))
            assert one["visible"] == pytest.approx(shares[-1], rel=0.09)
    assert any(0.35 < share < 0.7 for share in shares)


@pytest.mark.parametrize("scale", ["image", "physical"])
def test_one_shape_in_millimetres_and_in_metres_gives_the_same_image(tmp_path, block, scale):
    metres = make.write(tmp_path / "metres.ply", block[0].copy().apply_scale(0.001).export(file_type="ply"))
    drawn = []
    for path, units in ((block[1], "mm"), (metres, "m")):
        spec = {"models": path} | ({"units": units} if scale == "physical" else {})
        scenario = make.plain({"block": spec}, objects={"count": 1, "scale": scale}, camera={"distance": 0.3})
        drawn += synthgen.stream(scenario, count=1)
    assert (drawn[0].boxes == drawn[1].boxes).all() and np.abs(
        drawn[0].image.astype(int) - drawn[1].image
    ).mean() < 0.05
