"""What the page says, in a browser."""

import json
from dataclasses import replace

import pytest

from axsweep.formatting import shown
from axsweep.records.run import Counter, Mark
from tests.page.builders import across_schemas, commit_of, nightly, store
from tests.page.looking import drawn, hover, metric_chart, texts, traces
from tests.store.builders import make_run


def test_attention_gives_the_gates_verdicts_and_explanations(open_report, axsweep):
    store(
        nightly([100] * 10 + [80], model="slower"),
        nightly([100] * 10 + [None], model="crashes"),
        nightly([100] * 10 + [120], model="faster"),
        nightly([100] * 7 + [78] * 4, model="long-slow"),
        nightly([100] * 11, model="steady"),
    )
    page = open_report()
    assert texts(page, "h2") == [
        "1What needs attention",
        "2How each model scales",
        "3Where the time goes",
        "4What happened over time",
    ]
    assert texts(page, "#attention h3") == ["Regression"]
    assert texts(page, ".verdict .badge") == ["regressed", "regressed", "broken", "improved"]
    assert [text.split()[0] for text in texts(page, ".verdict strong")] == ["slower", "long-slow", "crashes", "faster"]
    said = " ".join(page.locator("#attention").text_content().split())
    explanations = [row["explanation"] for row in json.loads(axsweep("check", "--format", "json", expect=1).stdout)]
    assert len(given := list(filter(None, explanations))) >= 4
    assert all(explanation in said for explanation in given)
    assert texts(page, "#scaling .note") == [
        "traffic cores=4 broke in its newest sweep, so its figures are from an earlier one."
    ]

    assert texts(page, "#timeline h3") == ["slower on traffic cores=4"]
    page.locator(".verdict", has_text="faster").first.get_by_text("See its history").click()
    page.locator("#timeline h3", has_text="faster").wait_for()


def test_scaling_marks_the_best_trade_offs_and_gives_intervals(open_report):
    # The builder's p99 is 1500 * cores / fps: 15, 15.8, 30 and 126 ms.
    measured = {1: [100], 2: [190], 4: [198, 200, 204], 16: [190]}
    store(*([make_run(cores=cores, fps=fps)] for cores, repeats in measured.items() for fps in repeats))
    page = open_report()
    by_cores, by_latency = (drawn(page, f'#scaling .chart[aria-label*="{word}"]') for word in ("cores", "p99"))
    interval, line = by_cores.evaluate("(chart) => chart.data")
    assert (line["x"], line["y"]) == ([1, 2, 4, 16], [100, 190, 200, 190])
    low, high = (value for value in interval["y"] if value is not None)
    assert low < 200 < high
    tips = [hover(page, mark) for mark in by_latency.locator(".trace").last.locator(".point").all()]
    assert ["A best trade-off" in tip for tip in tips] == [True, True, True, False]
    assert f"200.0 fps (95% interval {shown(low)} to {shown(high)})" in tips[2]
    assert texts(page, "#scaling td") == ["cores=4", "200.0", "30.00", "cores=2", "190.0", "15.79"]


def test_one_run_is_taken_apart_with_its_bottleneck_and_counters(open_report, axsweep):
    counters = [Counter("0", 0, "throughput", "GpuBusy", 61.5, "percent"), Counter("0", 1, "device", "Lost", None, "")]
    store([make_run(device_ms=6.0, host_ms=2.0, counters=counters, notes=["other processes: 0.9 cores"])])
    page = open_report()
    assert texts(page, "#attention h3") == ["No baseline yet"]
    bars = drawn(page, "#stages .chart").evaluate("(chart) => chart.data.map((trace) => trace.x)")
    assert bars == [[0.2], [1.0], [0.5], [0.5], [6.0]]
    stages = [text.split()[0] for text in texts(page, "#stages .legend span")]
    assert stages == ["source_pull", "letterbox", "to_tensor", "nms", "infer"]
    assert texts(page, ".gauge") == ["37%", "2.0 of 4", "6.5 of 8", "2.4 of 8"]
    (shown_run,) = json.loads(axsweep("show", "20260301-020000-7f3a9c.0", "--format", "json").stdout)
    assert texts(page, "#stages .plain") == [
        f"At its fastest, cores=4: {shown_run['bottleneck']}. {shown_run['evidence']}"
    ]
    page.locator(".limit summary").click()
    assert "other processes: 0.9 cores" in texts(page, ".limit li")
    page.locator(".counters summary").click()
    assert texts(page, ".counters td") == ["0", "0", "GpuBusy", "percent", "61.50", "-", "0", "1", "Lost", "", "-", "-"]
    assert "250.0 fps on 2026-03-01 02:00" in hover(page, metric_chart(page, "fps").locator(".point"))

    drawn(page, "#scaling .chart")
    titles = [texts(chart, ".xtitle, .ytitle") for chart in page.locator(".chart").locator("visible=true").all()]
    assert titles == [
        ["cores (frames in flight)", "throughput (fps)"],
        ["p99 latency under load (ms)", "throughput (fps)"],
        ["wall time per frame (ms)"],
        ["started (UTC)", "throughput (fps)"],
        *[["started (UTC)", "time (ms)"]] * 4,
    ]


def test_only_failed_runs_give_their_causes_and_no_figure(open_report):
    store(nightly([None] * 3), nightly([None] * 3, cores=8, status="timeout", error="no result in 120 s"))
    page = open_report()
    assert texts(page, "#attention h3") == ["Broken runs"]
    assert texts(page, ".gist") == ["timeout: no result in 120 s"]
    assert "failed: RuntimeError: the driver is gone" in texts(page, ".verdict li")
    assert page.locator("#scaling .chart, #stages .chart").count() == 0
    chart = metric_chart(page, "fps")
    assert (texts(chart, ".annotation-text"), texts(chart, ".ytick")) == (["No run gave a value."], [])
    assert len(traces(chart, "broken")[0]["x"]) == 3


def test_a_failed_night_is_a_gap_and_a_hover_gives_the_commit_and_what_changed(open_report):
    runs = nightly([100, 100, None, 100, 100, 100, 100, 80, 80, 80, 80])
    runs[2] = replace(runs[2], provenance={"git.commit": commit_of(2)})
    runs[4] = replace(runs[4], marks=[Mark("exclude", "the fan was off", runs[4].started_at)])
    runs[7:] = [replace(run, tags={"sdk": "1.11"}) for run in runs[7:]]
    repeat = nightly([100] * 7 + [82] * 4)[8]
    runs = store(runs, [replace(repeat, marks=[Mark("accept", "a larger input", repeat.started_at)])])
    page = open_report()
    chart = metric_chart(page, "fps")
    (line,) = traces(chart, "fps")
    assert [index for index, value in enumerate(line["y"]) if value is None] == [2, 4]
    assert min(float(value) for value in line["y"] if value is not None) > 79
    assert [float(value) for value in traces(chart, "spread")[0]["y"][18:20]] == pytest.approx([80, 82], abs=0.9)
    assert traces(chart, "worse")[0]["x"] == [runs[7].started_at[:19]]

    points = chart.locator(".xy .trace:has(.point)").first.locator(".point")
    step = hover(page, points.nth(5))
    assert all(words in step for words in (commit_of(7)[:10], "tags.sdk 1.10 -> 1.11", "Worse: fps -", runs[7].id))
    failure, after = hover(page, chart.locator(".xy2 .point").first), hover(page, points.nth(2))
    assert "No value" in failure
    assert "the driver is gone" in failure
    assert "(none)" not in failure + after
    assert texts(page, ".events .badge") == ["accepted", "worse", "excluded", "broken"]
    assert {"a larger input", "the fan was off"} <= set(texts(page, ".events td"))


def test_a_units_change_is_a_labelled_break_and_fps_keeps_its_line(open_report):
    store(across_schemas())
    page = open_report()
    chart = metric_chart(page, "host_ms")
    assert [trace["y"] for name in ("serial_host_ms", "host_ms") for trace in traces(chart, name)] == [
        ["27.34"] * 6,
        ["54.19"] * 6,
    ]
    assert texts(chart, ".annotation-text") == ["units change"]
    assert texts(page, ".events .badge") == ["units change"]
    assert "a change of units, not of speed" in page.locator(".events").inner_text()
    (fps,) = traces(metric_chart(page, "fps"), "fps")
    assert len(list(filter(None, fps["y"]))) == len(fps["y"]) == 12


def test_stages_of_two_schemas_never_share_a_chart(open_report):
    store(nightly([100], backend="old-sdk", producer="voyager", schema_version=1), nightly([110], backend="new-sdk"))
    cards = open_report().locator("#stages .card")
    assert [texts(card, "tbody th") for card in cards.all()] == [
        ["cores=4 backend=new-sdk"],
        ["cores=4 backend=old-sdk"],
    ]
    assert ["schema 1" in " ".join(texts(card, ".note")) for card in cards.all()] == [False, True]


def test_a_result_with_only_fps_still_gives_a_page(open_report):
    store([make_run(cores=None, backend=None, cpu_model=None, provenance={}, result={"throughput": {"fps": 31.0}})])
    page = open_report()
    assert "no latency under load" in drawn(page, '#scaling .chart[aria-label*="p99"]').text_content()
    assert texts(page, ".gauge, .limit summary") == ["-", "-", "-", "-", "unknown"]
    assert texts(page, "figcaption code") == ["fps"]
    assert "No commit was recorded" in hover(page, metric_chart(page, "fps").locator(".point"))
