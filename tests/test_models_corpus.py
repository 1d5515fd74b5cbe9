"""Public model files, against the figures that came with them."""

import json

import model_files as make
import numpy as np
import pytest

import synthgen
from synthgen.run.gather import prepare
from synthgen.tools import portraits

# Their figures are of another pose, subdivision level or count of repeated faces, or there are none.
MEASURED_OTHERWISE = {"gltf_skinned_fox", "blend_modifier", "stl_ascii", "glb_meshopt"}
APART = ("img_", "derived_img_", "gltf_gpu_instancing", "obj_missing_mtl")
TWINS = {
    "gltf_embedded": "glb_textured",
    "derived_glb_quantised": "gltf_external",
    "derived_gltf_non_ascii": "gltf_external",
    "derived_obj_windows": "obj_spaces",
}


@pytest.fixture(scope="module")
def cases(data):
    listed = json.loads((data / "formats/cases.json").read_bytes())
    return {name: case | {"file": str(data / "formats" / case["file"])} for name, case in listed.items()}


def drawn(cases, names, engine):
    classes = {name: cases[name]["file"] for name in names}
    scenario = synthgen.Scenario(classes=classes, engine=engine, cycles={"samples": 2, "denoise": False}).resolved()
    return dict(zip(names, [frame for _, frame in portraits.render(scenario, None, len(names))]))


def test_each_has_its_triangles_and_its_size(cases):
    names = [name for name in cases if not name.startswith(APART) and name not in MEASURED_OTHERWISE]
    models, problems = prepare([cases[name]["file"] for name in names], None)
    assert not problems
    for name in names:
        facts, case = models[cases[name]["file"]].facts, cases[name]
        assert (facts.triangles, facts.missing) == (case["triangles"], []), name
        assert sorted(facts.extents) == pytest.approx(sorted(case["extents"]), rel=0.01, abs=1e-3), name


def test_one_model_saved_in_several_ways_gives_one_picture(cases):
    frames = drawn(cases, sorted({*TWINS, *TWINS.values()}), "raster")
    for name, original in TWINS.items():
        assert np.abs(frames[name].color.astype(int) - frames[original].color).mean() < 0.5, name


def test_a_missing_mtl_is_named(cases):
    with pytest.raises(synthgen.InputError, match=r"space texture_0_mtl\.mtl"):
        synthgen.check(make.plain({"cube": cases["obj_missing_mtl"]["file"]}))


@pytest.mark.slow
def test_the_engines_agree_on_every_model(cases):
    names = [name for name in cases if not name.startswith(APART)]
    raster, cycles = (drawn(cases, names, engine) for engine in ("raster", "cycles"))
    for name in names:
        mask = raster[name].ids == 1
        assert mask.sum() > 500 and (mask == (cycles[name].ids == 1)).mean() > 0.995, name
        assert raster[name].color[mask].mean(0) == pytest.approx(cycles[name].color[mask].mean(0), abs=40), name
