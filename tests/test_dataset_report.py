import shutil

import pytest
from click.testing import CliRunner
from drawn_sets import ODD_NAMES, contents, generated_set, photo_set, put
from playwright.sync_api import sync_playwright

from synthgen import Dataset, InputError, report
from synthgen.cli import main
from synthgen.dataset.findings import findings
from synthgen.dataset.survey import survey

ROW = "0 0.5 0.5 0.25 0.5\n"
OTHER = "1 0.2 0.2 0.2 0.2\n"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"])


@pytest.fixture
def show(browser):
    """Open a page, and afterwards check that it fetched nothing and raised no error."""
    page, noise = browser.new_page(), []
    page.on("console", lambda message: noise.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert not noise


def table(page):
    return [row.locator("td").all_inner_texts()[:-1] for row in page.locator("#balance tbody tr").all()]


def test_the_page_counts_draws_and_toggles(tmp_path, show):
    page = show(report(generated_set(tmp_path / "set"), out=tmp_path / "page.html"))
    assert [row[:4] for row in table(page)] == [[name, "3", "2", "25.0%"] for name in ODD_NAMES]
    assert page.get_by_role("img", name="Visible share").is_visible()
    first = page.locator("#gallery .picture").first
    image = first.locator("image").bounding_box()
    block = first.locator("rect").last.bounding_box()
    assert block["x"] - image["x"] == pytest.approx(image["width"] * 52 / 60, abs=4)
    assert block["y"] - image["y"] == pytest.approx(image["height"] * 37 / 44, abs=4)

    def shown():
        return [page.locator(f"#gallery .picture {part}:visible").count() for part in ("rect", "text")]

    assert shown() == [20, 20]
    for switch, left in [("Verre coloré", [15, 15]), ("Names", [15, 0]), ("Labels", [0, 0])]:
        page.get_by_label(switch, exact=True).uncheck()
        assert shown() == left


def test_two_sets_are_matched_by_class_name(tmp_path, show):
    photos = photo_set(tmp_path / "b/set", {"train/a": "0 .5 .5 .9 .9\n" + OTHER}, ["Verre coloré", "dog"])
    page = show(report(generated_set(tmp_path / "a/set"), photos, tmp_path / "page.html"))
    assert table(page)[3] == ["Verre coloré", "3", "2", "25.0%", "14.6%", "1", "50.0%", "90.0%"]
    text = page.locator("#findings").text_content()
    assert "only in set (second)" in text and "Verre coloré: 14.6% against 90.0%" in text
    assert page.get_by_role("img", name="Box size").locator("polyline").count() == 2


def test_users_text_stays_text(tmp_path, show):
    names = ["</style><blink>x</blink>", '"><blink> {{ 7 }} &amp;']
    root = photo_set(tmp_path / "<blink>", {'train/"><blink>': ROW + OTHER + "<blink>\n"}, names)
    page = show(report(root, root, tmp_path / "page.html"))
    assert [row[0] for row in table(page)] == names and not page.locator("blink").count()


def test_the_page_fits_a_phone(waste_set, tmp_path, show):
    page = show(report(waste_set, out=tmp_path / "page.html"))
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("#gallery .picture").count() == len(Dataset(waste_set))


def test_a_sound_set_has_no_findings(tmp_path):
    assert findings(survey(Dataset(generated_set(tmp_path)))) == []


def test_what_looks_wrong_is_found_and_still_gives_a_page(tmp_path):
    labels = {"train/bad": "9 .5 .5 .1 .1", "train/double": ROW * 12, "train/tiny": "0 .5 .5 .01 .2"}
    labels |= {"train/bare": None, "train/broken": ROW, "val/leak": OTHER}
    root = photo_set(tmp_path / "set", labels, ["cat", "dog", "eel"])
    put(root / "images/train/broken.jpg", b"")
    put(root / "labels/train/orphan.txt", ROW)
    shutil.copy(root / "images/train/tiny.jpg", root / "images/val/leak.jpg")
    found = {one.text: one.cases[0].message for one in findings(survey(Dataset(root)))}
    wanted = {
        "rows that cannot": "bad.txt:1",
        "with no image": "orphan.txt",
        "records that cannot": "broken.jpg",
        "two splits": "leak.jpg",
        "no boxes in train": "dog",
        "no label file": "bare.jpg",
        "same spot": "double.txt",
        "under 3 pixels": "tiny.txt",
        "Classes with no boxes": "eel",
        "no boxes in val": "cat",
        "under 1/10": "dog",
    }
    for (text, message), (part, culprit) in zip(found.items(), wanted.items(), strict=True):
        assert part in text and culprit in message
    page = report(root, out=tmp_path / "page.html").read_text("utf-8")
    assert "bad.txt:1" in page and str(tmp_path) not in page


def test_a_set_with_no_boxes_gives_a_page(tmp_path):
    page = report(photo_set(tmp_path / "set", {"train/a": ""}), out=tmp_path / "page.html").read_text("utf-8")
    assert "100% of the images have no boxes" in page and "nan," not in page


def test_the_gallery_does_not_grow_with_the_set(tmp_path):
    root = photo_set(tmp_path / "set", {f"train/{place}": ROW for place in range(150)})
    assert report(root, out=tmp_path / "page.html").read_text("utf-8").count("<image ") == 48


def test_the_command_writes_only_its_page(tmp_path, monkeypatch):
    before = contents(root := generated_set(tmp_path / "set"))
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(main, ["report", "set"]).exit_code == 0 and (tmp_path / "set-report.html").is_file()
    with pytest.raises(InputError, match="not an HTML file"):
        report(root, out=root / "data.yaml")
    assert contents(root) == before
