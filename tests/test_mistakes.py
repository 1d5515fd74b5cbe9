"""A wrong scenario is refused before rendering, with its file, its line and the cause."""

import json

import model_files as make
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import synthgen
from synthgen.cli import main

HEAD = "classes:\n  can: builtin:aerosol\n"
NAMES = ["no", "1", "010", "1e3", "null", "Bout./flac. < 8L", "Verre coloré", "箱"]
LAUGHS = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 10)}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "classes"),
        ("- a\n- b\n", 1, "a set of keys"),
        (HEAD + "cuont: 5\n", 3, "the nearest is `count`"),
        (HEAD + "image:\n  width: 64\n  heigth: 64\n", 5, "the nearest is `height`"),
        (HEAD + "width: 64\n", 3, "There is `image.width`"),
        (HEAD + "count: 5\nseed: 1\ncount: 6\n", 5, "repeated"),
        (HEAD + "  can: builtin:hard_plastic\n", 3, "repeated"),
        (HEAD + "objects:\n  count: [5, 2]\n", 4, "objects.count"),
        (HEAD + "objects:\n  size:\n    log_uniform: [0.5, 0.1]\n", 4, "objects.size"),
        (HEAD + "  cup:\n    share: 2\n    models: cup.glb\n", 5, "no such file"),
        (HEAD + "  cup: builtin:cup\n", 3, "no built-in model"),
        (HEAD + "  cup: models/*.obj\n", 3, "found no 3D models"),
        (HEAD + "background: {kind: images, images: photos}\n", 3, "no such file"),
        (HEAD + "background:\n  kind: color\n  color: #00ff00\n", 5, "starts a comment"),
        (HEAD + "extends: nowhere.yaml\n", 3, "no such scenario"),
        (HEAD + "extends: wrong.yaml\n", 3, "cycle"),
        (HEAD + "image: {width: 100000}\n", 3, "4096"),
        (HEAD + "count: 1000000000000\n", 3, "100000000"),
        (HEAD + "count: -1\n", 3, "count"),
        (HEAD + "objects: {count: 1000000}\n", 3, "objects.count"),
        (HEAD + "objects: {size: .nan}\n", 3, "objects.size"),
        (HEAD + "image:\n\twidth: 64\n", 4, "a tab"),
        (HEAD + '  cup: "C:\\models\\cup.obj"\n', 3, "backslash"),
        ("classes:\n  a:\xa0x\n  b: y\n", 3, "no-break"),
        ("```yaml\n" + HEAD + "```\n", 1, "pasted"),
        (HEAD.encode() + "  coloré: x".encode("latin-1"), 3, "UTF-8"),
        (HEAD + "seed: !!python/object/apply:os.getpid []\n", 3, "tag"),
        pytest.param(HEAD + "seed: " + "[" * 5000 + "]" * 5000, 3, "limit of 32", id="deep"),
        pytest.param(LAUGHS, 6, "limit of 200,000", id="aliases"),
    ],
)
def test_a_mistake_exits_2_with_file_line_and_cause(tmp_path, text, line, cause):
    path = make.write(tmp_path / "wrong.yaml", text)
    result = CliRunner().invoke(main, ["generate", str(path), "-o", str(tmp_path / "out")])
    assert result.exit_code == 2 and not (tmp_path / "out").exists()
    assert result.stderr.startswith(f"error: {path}:{line}: ") and cause in result.stderr


def test_mistakes_are_listed_together_each_at_its_own_file(tmp_path):
    parent = make.write(tmp_path / "base" / "parent.yaml", HEAD + "image:\n  width: wide\n")
    child = make.write(tmp_path / "child.yaml", "extends: base/parent.yaml\nimage: {height: 1}\n")
    with pytest.raises(synthgen.InputError) as refusal:
        synthgen.Scenario.load(child, ["seed=x"])
    places = {line.partition(": ")[0] for line in str(refusal.value).splitlines()}
    assert places == {f"{parent}:4", f"{child}:2", "--set seed"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    make.obj(tmp_path / "models" / "cup.obj", "")
    text = "classes:\r\n  coloré: models\\cup.obj\r\ncount: 7\r\n"
    scenario = synthgen.Scenario.load(make.write(tmp_path / "a.yaml", text.encode(encoding)))
    assert (scenario.count, scenario.classes["coloré"].models) == (7, [str(tmp_path / "models/cup.obj")])


def test_class_names_survive_as_text(tmp_path):
    text = "classes:\n" + "".join(f"  {name}: builtin:aerosol\n" for name in NAMES)
    scenario = synthgen.Scenario.load(make.write(tmp_path / "a.yaml", text), ["image={width: 96, height: 96}"])
    root = synthgen.generate(scenario, tmp_path / "set", count=2, workers=1, progress=False).root
    assert list(yaml.safe_load((root / "data.yaml").read_bytes())["names"].values()) == NAMES
    assert list(synthgen.check(scenario).instances) == NAMES
    coco = synthgen.export(root, "coco", tmp_path / "coco") / "annotations/instances_train.json"
    assert [category["name"] for category in json.loads(coco.read_bytes())["categories"]] == NAMES


KEYS = st.sampled_from(
    ["classes", "objects", "count", "size", "kind", "background", "effects", "normal", "extends", "a"]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["builtin:aerosol", "color", "blur", "", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_keys_give_a_scenario_or_a_message_with_the_file(tmp_path_factory, keys):
    path = make.write(
        tmp_path_factory.getbasetemp() / "any.yaml", yaml.dump({"classes": {"a": "builtin:aerosol"}} | keys)
    )
    try:
        assert synthgen.Scenario.load(path).classes
    except synthgen.InputError as error:
        assert all(line.startswith(str(path)) for line in str(error).splitlines())
