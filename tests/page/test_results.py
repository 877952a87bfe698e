"""The answers in short, and the cards of the studies, cameras, agreement, energy and layers."""

from dataclasses import replace

import pytest

import axsweep as api
from axsweep.analysis.capacity import POINT_NUMBER
from axsweep.gate.verdicts import EXITS
from axsweep.records.outcome import Layer
from axsweep.records.run import Mark
from axsweep.store import locate, open_history
from tests.cameras.builders import capacity_sweep, live_run
from tests.page.builders import compared, nightly, store, tuned, with_agreement, with_energy
from tests.page.looking import drawn, hover, metric_chart, texts, traces
from tests.store.builders import make_run

MARKUP = "</script><img src=x onerror=alert(1)><b>$a$"


def store_whole(*sweeps):
    with open_history(locate(None), create=True) as history:
        history.add_runs(run for runs in sweeps for run in runs)


def every_study():
    step = {"purpose": "step", "commits": 1, "a": "a" * 40, "b": "b" * 40, "subject": "Blur each frame"}
    store_whole(
        compared(80, day=0, track="study-bisect", **step),
        compared(70, day=1, a="git=main", b="git=."),
        capacity_sweep([(9, 300.0), (7, 40.0), (8, 70.0)], day=2, max_p99_ms=50.0),
        tuned(day=3),
    )


def marks(chart):
    """Each dot's place, and whether it is within the limits."""
    lines = chart.evaluate("(chart) => chart.data.map(({ x, y, marker }) => [x, y, marker.symbol])")
    return [(x, y, symbol != "x-thin") for line in lines for x, y, symbol in zip(*line, strict=True)]


def test_a_history_of_studies_opens_on_their_answers(open_report):
    every_study()
    page = open_report()
    tune, capacity, ab, bisect = texts(page, "#answers .answer")
    assert "Winner: backend=openvino. Measured afresh, it is 1.50 times as fast" in tune
    assert "holds 7 cameras at 25 fps, with p99 at most 50 ms and 1% dropped. What runs out first:" in capacity
    assert ab.startswith("git=. is worse than git=main. yunet: worse, fps -30.0%.")
    assert f'The first bad commit is {"b" * 40}. At "Blur each frame": fps -20.0%.' in bisect
    box = page.locator("#answers").bounding_box()
    assert box["y"] + box["height"] < 600
    assert texts(page, "nav a") == ["Agreement", "Cameras", "Changes"]
    assert len(texts(page, "h2")) == 3

    assert marks(drawn(page, "#agreement .chart")) == [(100, 100, True), (99, 150, True), (60, 400, False)]
    assert texts(page, "#agreement .annotation-text") == ["winner", "at least 95%"]
    assert marks(drawn(page, "#cameras .chart")) == [(7, 40, True), (8, 70, False), (9, 300, False)]
    assert texts(page, "#cameras .annotation-text") == ["7 cameras", "at most 50 ms"]
    (row,) = api.show("ab1")
    assert row["explanation"] in " ".join(texts(page, "#changes .plain"))


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        (tuned(day=0)[:3], "This tune has no answer, since it broke off"),
        (tuned(day=0)[:4], "This tune has no answer, since it broke off"),
        (tuned(day=0, confirmed_fps=100), "Nothing was shown to beat the default settings."),
        (tuned(day=0, max_p99_ms=1)[:3], "No point was found with p99 under load of at most 1 ms"),
        (capacity_sweep([(9, 300.0)]), "has no count of cameras, since the search is unfinished"),
        (capacity_sweep([(1, 300.0)]), "holds no camera at 25 fps"),
        (compared(100, day=0, points=3), "Only 1 of its 3 points were compared."),
        ([replace(run, marks=[Mark("exclude", "fan", run.started_at)]) for run in tuned(day=0)], "excluded (fan)"),
        ([make_run(track="study-ab", status="failed")], "This ab has no answer"),
    ],
)
def test_a_study_claims_no_more_than_its_runs_show(runs, words, tmp_path):
    store_whole(runs)
    api.write_report(output=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert words in page
    assert "Winner:" not in page


def test_a_capacity_recommends_the_point_that_agrees(tmp_path):
    searches = []
    for number, (backend, cameras, agreement_pct) in enumerate([("right", 3, 100.0), ("wrong", 8, 50.0)]):
        survey, *trials = capacity_sweep([(cameras + 1, 300.0), (cameras, 40.0)])
        own = {"backend": backend, "provenance": {POINT_NUMBER: str(number)}}
        runs = [replace(run, id=f"{run.id}{backend}", **own) for run in (survey, *trials)]
        searches.append([with_agreement(runs[0], agreement_pct), *runs[1:]])
    store_whole(*searches)
    api.write_report(output=tmp_path / "page.html")
    assert "backend=right holds 3 cameras" in (tmp_path / "page.html").read_text("utf-8")


def test_a_regression_is_the_first_answer_and_a_study_enters_nothing_else(open_report):
    store(nightly([100] * 6 + [70]))
    store_whole(tuned(day=0))
    page = open_report()
    assert texts(page, "main h3")[:2] == ["In short", "Regression"]
    assert texts(page, "#entries strong") == ["yunet on traffic cores=4"]
    outcome, fastest, _ = texts(page, "#answers .answer")
    assert f"Regression in track nightly: {', '.join(texts(page, '.tallies .badge'))}." in outcome
    assert fastest.startswith("yunet on traffic is fastest at cores=4: ")
    assert texts(page, "#answers h4") == ["Newest sweep", "Fastest point", "Fastest that agrees"]
    page.get_by_label("Filter by backend").select_option(label="openvino")
    assert page.locator("#outcomes .answer").inner_text().startswith("Without the filters: Regression")


def test_no_verdict_that_fails_the_gate_is_as_grey_as_an_unchanged_one(open_report):
    store(nightly([100]))
    tones = open_report().evaluate(
        """(kinds) => kinds.map((kind) => {
            document.body.dataset.kind = kind;
            return getComputedStyle(document.body).getPropertyValue("--tone");
        })""",
        ["unchanged", *EXITS],
    )
    assert tones.count(tones[0]) == 1


def test_sweeps_give_cameras_agreement_energy_and_layers(open_report):
    layers = [Layer("first", "Relu", 1.0), Layer("second", "Conv", 3.0)]
    store(
        [make_run(model="layered", layers=layers)],
        *([live_run(*figures, model="live")] for figures in [(2, 20.0), (4, 60.0), (6, 90.0, 5.0), (8, 250.0)]),
        *(
            [with_agreement(make_run(model=model, fps=fps), agreement_pct, reference)]
            for model, fps, agreement_pct, reference in [
                ("net", 100, 100.0, "net"),
                ("net_f16", 150, 98.0, "net"),
                ("net_int8", 300, 80.0, "net"),
                ("other", 900, 100.0, "other"),
            ]
        ),
        *(
            [with_energy(make_run(model="powered", cores=cores), joules, sensors)]
            for cores, joules, sensors in [(1, 0.3, "cpu,gpu"), (2, 0.2, "cpu,gpu"), (4, 0.1, "cpu")]
        ),
    )
    page = open_report()
    assert "live on traffic cores=4 backend=onnxruntime holds 4 cameras at 25 fps" in texts(page, "#cameras .answer")[0]
    assert [allowed for *_, allowed in marks(drawn(page, "#cameras .chart"))] == [True, True, False, False]
    assert [text.split()[0] for text in texts(page, "#agreement .answer")] == ["net_f16", "other"]
    assert marks(drawn(page, "#agreement .chart")) == [(100, 100, True), (98, 150, True), (80, 300, False)]
    assert [text.partition(": ")[0] for text in texts(page, "#energy .answer")] == [
        "powered on traffic cores=2 takes the least energy, by the sensors cpu,gpu",
        "powered on traffic cores=4 takes the least energy, by the sensors cpu",
    ]
    assert [joules for _, joules, _ in marks(drawn(page, "#energy .chart"))] == [0.3, 0.2]
    assert texts(page, ".layers td") == ["second", "Conv", "3.000", "75%", "first", "Relu", "1.000", "25%"]

    page.get_by_label("Filter by model").select_option(label="net_int8")
    assert texts(page, "#cameras .card, #energy .card") == []
    (fastest,) = texts(page, "#answers .answer")
    assert "net_int8 on traffic is fastest at cores=4: 300.0 fps. agrees only 80" in fastest


def test_counts_of_cameras_are_one_setup_and_a_pick_names_its_back_end(open_report):
    store(
        *([live_run(cameras, cores=cores)] for cameras in (2, 8) for cores in (1, 4)),
        [with_agreement(make_run(backend="openvino", fps=900, settings={}), 100.0)],
    )
    page = open_report()
    setups = [name.split()[1:] for name in texts(page, ".contenders td:first-child")]
    assert setups == [["backend=openvino"], ["backend=onnxruntime"]]
    assert len(texts(page, "#stages tbody th")) == 3
    assert texts(page, "#agreement .answer")[0].startswith("yunet on traffic cores=4 backend=openvino is the fastest")
    assert "holds 8 cameras" in texts(page, "#cameras .answer")[0]


def test_over_time_no_line_joins_two_sets_of_sensors_and_a_brief_p99_is_marked(open_report):
    runs = nightly([100, 100, 20, 100])
    store([with_energy(run, 0.1, sensors) for run, sensors in zip(runs, "aabb", strict=True)])
    page = open_report()
    assert [len(line["y"]) for line in traces(metric_chart(page, "energy_j_per_frame"), "energy_j_per_frame")] == [2, 2]
    assert "The sensors differ: a against b." in texts(page, ".events td")
    chart = metric_chart(page, "loaded_p99_ms")
    assert traces(chart, "short run")[0]["x"] == [runs[2].started_at[:19]]
    assert "Short run" in hover(page, chart.locator(".trace:has(.point)").first.locator(".point").nth(2))
    assert traces(metric_chart(page, "fps"), "short run")[0]["x"] == []


def test_a_link_leads_to_a_card_and_print_has_every_card(open_report):
    store_whole(*(capacity_sweep([(day + 1, 40.0), (day + 2, 300.0)], day=day) for day in range(11)))
    page = open_report()
    assert (len(texts(page, "#cameras .card")), len(texts(page, "#answers .answer"))) == (3, 2)
    assert "Left out: 1 older study." in texts(page, "main > .note")[0]
    page.evaluate(
        """addEventListener("beforeprint", () => {
            const charts = [...document.querySelectorAll("#cameras .chart")].filter((each) => each.checkVisibility());
            const fits = (chart) => chart.querySelector("svg").width.baseVal.value <= chart.offsetWidth + 1;
            window.printed = [charts.filter(fits).length, document.body.scrollWidth];
        })"""
    )
    page.pdf(format="A4")
    assert page.evaluate("printed") == [10, 700]

    page.locator("#answers .more").click()
    page.locator("#answers a").last.click()
    sent = open_report(address="#" + page.url.partition("#")[2])
    card = sent.locator("#cameras .card", has_text="holds 2 cameras")
    assert 0 <= card.bounding_box()["y"] < 900


def test_a_table_that_is_too_wide_for_paper_is_made_to_fit(open_report):
    store([with_agreement(make_run(model="m" * 45), 99.0)])
    store_whole([replace(run, backend=run.backend + "x" * 150) for run in tuned(day=0)])
    page = open_report()
    page.evaluate(
        """addEventListener("beforeprint", () => {
            const tables = [...document.querySelectorAll("#agreement table")];
            const fits = (table) => table.getBoundingClientRect().right <= 700;
            window.printed = tables.map((table) => [fits(table), table.matches(".cramped")]);
        })"""
    )
    page.pdf(format="A4")
    assert page.evaluate("printed") == [[True, True], [True, False]]


def test_on_a_phone_a_tap_gives_figures_and_users_text_stays_text(open_report):
    store(
        [
            with_energy(
                with_agreement(make_run(model=MARKUP, layers=[Layer(MARKUP, MARKUP, 1.0)]), 99.0, MARKUP), 0.1, MARKUP
            )
        ]
    )
    store_whole(compared(70, day=1, a=MARKUP, b="rtsp://me:hunter2@camera/"), tuned(day=2))
    page = open_report(width=380, has_touch=True, is_mobile=True)
    assert f"rtsp://me:***@camera/ is worse than {MARKUP}." in texts(page, "#changes .answer")[0]
    assert texts(page, ".layers td")[:2] == [MARKUP] * 2
    chart = drawn(page, "#energy .chart")
    assert texts(page, "#energy .legend span") == [f"{MARKUP} on traffic"]
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box = chart.locator(".point").bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.locator("#tip:visible").inner_text().startswith(f"{MARKUP} on traffic cores=4")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_near_equal_points_do_not_cover_each_other(open_report):
    store(*([make_run(backend=f"engine-{number}", fps=200 + number)] for number in range(5)))
    chart = drawn(open_report(), '#scaling .chart[aria-label*="p99"]')
    centres = [
        complex(box["x"], box["y"]) for each in chart.locator(".textpoint").all() if (box := each.bounding_box())
    ]
    assert len(centres) == 5
    assert all(abs(one - other) >= 17 for index, one in enumerate(centres) for other in centres[:index])
    assert sorted(line["y"][0] for line in traces(chart, "leader")) == [200, 201, 202, 203, 204]
