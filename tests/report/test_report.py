"""The page as a real browser shows it."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.artifacts.kinds import RawInfo
from har_cli.errors import HarError
from har_cli.stages.bench import bench
from har_cli.stages.booleanize import booleanize
from har_cli.stages.explain import explain
from har_cli.stages.export import export
from har_cli.stages.incremental import incremental
from har_cli.stages.quantize import quantize
from har_cli.stages.report import report
from har_cli.stages.sweep import sweep
from har_cli.stages.train import train
from tests.synthetic import QUICK, make_windows, write_windows

CLASSES = ("<script>document.title='x'</script>", '"><img src=x> & {{ 7*7 }}', "très_long_" * 8)


def noisy_windows(classes=CLASSES, **shape):
    windows = make_windows(classes=classes, **shape)
    noise = np.random.default_rng(0).normal(0, 0.4, windows.x.shape)
    return replace(windows, x=(windows.x + noise).astype(np.float32))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH; install it to test the report in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # No name resolves, so neither the page nor the browser's own services can reach a host.
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def show(browser):
    """Opens a copy of a page, far from its artifacts, and checks what every page promises."""
    page, complaints, requests = browser.new_page(offline=True), [], []
    page.set_default_timeout(180_000)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(path):
        alone = Path(shutil.copy(path, "alone.html")).resolve()
        page.goto(alone.as_uri())
        assert not complaints and all(url.startswith(("data:", alone.as_uri())) for url in requests)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        assert page.evaluate("document.scripts.length") == 0
        for width in (380, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    page.close()


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """A folder with one artifact of each stage, by kind."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("chain"))
        write_windows(noisy_windows(), Path("windows"))
        train(options=QUICK, out=Path("model"))
        quantize(out=Path("program"))
        export(kernels="fused", out=Path("firmware"))
        bench(out=Path("bench"))
    return folder


@pytest.fixture(scope="module")
def whole(chain):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(chain)
        return chain / report().page


def card(page, title):
    return page.locator(".card").filter(has=page.locator("h3, summary").filter(has_text=title))


def cells(page, title):
    rows = card(page, title).locator("tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def sections(page):
    return page.locator("h2").all_inner_texts()


def test_the_page_shows_the_manifests_own_figures(chain, whole, show):
    page = show(whole)
    test = artifacts.read(chain / "program").metrics["test"]
    benched = artifacts.read(chain / "bench").metrics
    assert sections(page) == [
        "Scores",
        "Unknown and confidence",
        "Device",
        "Suspect recordings",
        "Explanations",
        "Training",
        "Data",
        "Lineage",
    ]
    assert [[int(n or 0) for n in row[1:]] for row in cells(page, "Confusion matrix")] == test["confusion"]
    assert cells(page, "Accuracy by person") == [["f", "", f"{test['accuracy']:.1%}"]]
    steps = [(row[0], int(row[2].split()[0].replace(",", ""))) for row in cells(page, "Cycles by operator")]
    assert steps == [(step["name"], step["cycles"]) for step in benched["operators"]]
    flash = [int(row[2].removesuffix(" B").replace(",", "")) for row in cells(page, "Flash:")]
    assert sum(flash) == benched["flash_bytes"] and min(flash) > 0
    assert [row[0] for row in cells(page, "Artifacts")] == [
        "bench",
        "firmware",
        "program",
        "model",
        "windows",
    ]


def test_the_verdict_is_on_the_first_screen_and_bars_are_to_scale(chain, whole, show):
    page = show(whole)
    tiles = page.locator(".tiles")
    assert tiles.locator("dt").all_inner_texts() == [
        "Test accuracy",
        "Mismatches",
        "Latency",
        "Energy",
        "Flash",
        "RAM",
    ]
    assert "modelled" in tiles.inner_text() and "estimated" in tiles.inner_text()
    box = card(page, "Confusion matrix").bounding_box()
    assert box["y"] + box["height"] < 800
    assert "exactly the host's answers for all 60 windows" in page.inner_text(".found")
    widths = (
        card(page, "Cycles by operator")
        .locator(".track i")
        .evaluate_all("all => all.map(i => i.offsetWidth)")
    )
    cycles = np.array([step["cycles"] for step in artifacts.read(chain / "bench").metrics["operators"]])
    assert max(widths) > 150
    np.testing.assert_allclose(widths, max(widths) * cycles / cycles.max(), atol=1.5)


def test_unknown_is_shown_by_class_and_person_and_the_confidence_beside_the_accuracy(chain, whole, show):
    page, test = show(whole), artifacts.read(chain / "program").metrics["test"]
    for title, groups in (("by class", test["per_class"]), ("by person", test["per_subject"])):
        shares = {name: f"{each['unknown_share']:.1%}" for name, each in groups.items()}
        assert {row[0]: row[2] for row in cells(page, f"Unknown {title}")} == shares
    named = sum(int(row[1]) for row in cells(page, "Can the confidence be believed?"))
    assert named == round(60 * (1 - test["unknown_share"]))
    assert not card(page, "Answers on the background").count()


def test_an_image_that_sleeps_shows_where_its_estimated_current_goes(chain, show):
    export(chain / "program", live=True)
    figures = bench(limit=3).figures
    page = show(report(explain=False).page)
    parts = {row[0]: float(row[2].split()[0].replace(",", "")) for row in cells(page, "Estimated current")}
    assert list(parts.values()) == sorted(parts.values(), reverse=True) and "Sensor" in parts
    assert sum(parts.values()) == pytest.approx(figures.current_ua, abs=0.05)
    for place in (".tiles", ".found"):
        text = page.inner_text(place)
        assert f"{figures.battery_days:,.0f} days" in text and "estimated" in text


@pytest.mark.parametrize(
    ("fault", "said"),
    [({"mismatches": 2}, "disagree on 2 of 60 windows"), ({"drops_samples": True}, "drops samples")],
)
def test_a_faulty_image_is_the_first_thing_that_needs_attention(chain, show, fault, said):
    good = artifacts.read(chain / "bench")
    with artifacts.create("bench", options=good.manifest.options, parents=[good.parent("firmware")]) as draft:
        draft.info = good.info
        draft.metrics.update(good.metrics | fault)
    page = show(report(explain=False).page)
    first = page.locator(".caution li").first
    assert said in first.inner_text() and "exactly" not in page.inner_text(".found")
    assert page.inner_text(f"{first.locator('a').get_attribute('href')} h2") == "Device"


def test_a_folded_picture_opens_on_a_click(whole, show):
    splines = card(show(whole), "The splines of layer 1")
    assert not splines.locator("img").is_visible()
    splines.locator("summary").click()
    assert splines.locator("img").is_visible()


def test_users_text_stays_text(whole, show):
    page = show(whole)
    assert [row[0] for row in cells(page, "Scores by class")] == list(CLASSES)
    assert page.title() == "Bench: kan"


def test_each_stage_of_the_chain_has_a_page(chain, show):
    library = export(chain / "program", format="library", kernels="fused").artifact.path
    for source, first, said in (
        (chain / "windows", "Suspect recordings", "360 windows"),
        (chain / "model", "Scores", "The model was scored on 60 test windows"),
        (chain / "program", "Scores", "Float, test"),
        (chain / "firmware", "Scores", "run “har bench” and report on that"),
        (library, "Scores", "Exported as library"),
        (export(chain / "program", format="onnx").artifact.path, "Scores", "Exported as onnx"),
    ):
        page = show(report(source, explain=False).page)
        assert sections(page)[0] == first and said in page.inner_text("main")


def test_bits_rules_and_sweeps_have_pages(show):
    write_windows(noisy_windows())
    tiny = {"epochs": 2, "clauses": 10, "refit": False}
    assert cells(show(report(booleanize().artifact.path).page), "As bits")
    train(options=tiny, threads=1)
    explain(top=1)
    page = show(report().page)
    assert sections(page)[0] == "Explanations" and len(cells(page, "Strongest rules.")) == 3
    rows = sweep(grid={**{key: [value] for key, value in tiny.items()}, "patch": [2, 4]}, threads=1).rows
    assert [row[1] for row in cells(show(report().page), "Ranked by")] == [row.setting.label for row in rows]


def test_several_tasks_each_get_their_scores_and_cycles(show):
    sources = [write_windows(make_windows(120, channels=n)).path for n in (3, 6)]
    incremental(sources, names=["wrist", "ankle"], options={"epochs": 1})
    page = show(report().page)
    assert "Forgetting" in page.inner_text(".tiles")
    assert {"Suspect recordings on wrist", "Explanations on ankle", "Data on ankle"} <= set(sections(page))
    quantize()
    export(kernels="fused")
    bench(limit=3)
    page = show(report(explain=False).page)
    assert {"Scores on wrist", "Scores on ankle", "Device"} <= set(sections(page))
    assert [text.split(":")[0] for text in page.locator(".found p").all_inner_texts()[:2]] == [
        "wrist",
        "ankle",
    ]
    assert card(page, "Cycles by operator").count() == 2
    export(tasks=["ankle"])
    page = show(report(explain=False).page)
    assert "Scores on wrist" not in sections(page) and "mean of the tasks" not in page.inner_text(".tiles")


def test_a_split_that_is_not_by_person_is_named_beside_each_score(whole, show):
    assert "not by person" not in show(whole).inner_text("main")
    write_windows(replace(noisy_windows(), split_by="recording"))
    train(options=QUICK)
    quantize()
    export(kernels="fused")
    bench(limit=3)
    page = show(report(explain=False).page)
    for place in (page.locator(".caution"), card(page, "Overall"), card(page, "The run")):
        assert "by recording, not by person" in place.inner_text()


def test_a_cross_validated_model_shows_the_folds_scores_for_every_person(show):
    write_windows(noisy_windows())
    train(options=QUICK, folds=3)
    folds = quantize().artifact.metrics["test"]
    page = show(report(explain=False).page)
    assert "Accuracy in folds" in page.inner_text(".tiles") and "3-fold" in page.inner_text(".found")
    people = sorted((scores["accuracy"], name) for name, scores in folds["per_subject"].items())
    assert cells(page, "Accuracy by person") == [[name, "", f"{score:.1%}"] for score, name in people]
    mean = np.mean([score for score, _ in people])
    assert len(people) == 6 and cells(page, "Mean and spread")[0][1] == f"{mean:.1%}"
    track, line = (card(page, "Accuracy by person").locator(f".track {tag}").first for tag in ("div", "b"))
    track, line = track.bounding_box(), line.bounding_box()
    assert line["x"] == pytest.approx(track["x"] + mean * track["width"], abs=2)


def test_raw_data_and_a_kind_without_its_own_section_have_pages(show):
    with artifacts.create("raw") as draft:
        (draft.path / "walk.csv").write_bytes(bytes(2048))
        draft.info = RawInfo(name="walks", licence="CC0", citation="A survey")
    page = show(report().page)
    assert cells(page, "Files") == [["walk.csv", "2.0 kB"]] and "CC0" in page.inner_text("main")
    with artifacts.create("zsl") as draft:
        draft.metrics.update(
            harmonic_mean=0.5, per_class={"jog": {"recall": 0.25}}, folds=[{"unseen": ["a", "b"]}]
        )
    page = show(report().page)
    assert "50.0%" in page.inner_text(".tiles")
    assert (cells(page, "Per class"), cells(page, "Folds")) == ([["jog", "25.0%"]], [["a, b"]])


def test_many_classes_get_their_commonest_confusions(show):
    write_windows(make_windows(41 * 12, window=8, classes=[f"class {k}" for k in range(41)]))
    train(model="knn")
    assert len(cells(show(report().page), "Commonest confusions")) == 20


def test_many_recordings_with_long_names_leave_the_page_short(show):
    windows = make_windows(600, window=8)
    names = tuple(f"training/a_long_name_from_a_logger_{number:04}.json" for number in range(600))
    write_windows(replace(windows, subjects=names, subject=np.arange(600), split_by="recording"))
    page = show(report().page)
    assert "396 more" in page.inner_text("main") and page.evaluate("document.body.scrollHeight") < 1600


def test_a_lost_or_damaged_ancestor_costs_only_its_own_section(chain, har):
    for kind in ("windows", "model", "program"):
        shutil.copytree(chain / kind, kind)
    Path("windows").rename("moved")
    found = har("report", "program", "--json").json
    assert found["sections"] == ["Scores", "Unknown and confidence", "Training", "Lineage"]
    assert "1 artifact that it could not find" in found["attention"][-1]
    assert ">missing<" in Path(found["page"]).read_text(encoding="utf-8")
    assert "Data" in har("report", "program", "--data", "moved", "--no-explain", "--json").json["sections"]
    Path("moved/y.npy").write_bytes(b"")
    ran = har("report", "program", "--data", "moved")
    assert ran.status == 0 and "no data" in ran.err and "no explanations" in ran.err
    with pytest.raises(HarError, match="not the windows artifact"):
        report(Path("program"), data=write_windows().path)


def test_a_page_replaces_only_a_page_of_hars(chain, har):
    Path("mine.html").write_text("<p>my notes")
    assert har("report", chain / "windows", "-o", "mine.html").status == 2
    assert Path("mine.html").read_text() == "<p>my notes"
    for _ in range(2):
        assert har("report", chain / "windows", "-o", "a b/page.HTML").status == 0
    assert [path.name for path in Path("a b").iterdir()] == ["page.HTML"]


def test_a_report_of_a_report_is_the_same_report(chain):
    first = report(chain / "windows").artifact
    assert report(first.path).artifact.hash == first.hash


def test_with_nothing_written_it_says_so(har):
    ran = har("report")
    assert ran.status == 2 and "No artifact was written" in ran.err
