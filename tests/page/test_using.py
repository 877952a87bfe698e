"""Finding one's way in the page, and what it keeps from happening."""

from dataclasses import replace
from itertools import product

from axsweep.records.run import Counter, Mark
from benchmarks.make_history import make_history
from tests.page.builders import nightly, store
from tests.page.looking import drawn, hover, metric_chart, texts
from tests.store.builders import make_result

MARKUP = "</script><img src=x onerror=alert(1)>"
CHART_MARKUP = "<b>$a$</b>&lt;%{x}<br>"


def test_each_filter_narrows_every_section(open_report):
    facets = {"model": ("m1", "m2"), "video": ("v1", "v2"), "backend": ("b1", "b2"), "machine": ("h1", "h2")}
    points = [dict(zip(facets, values, strict=True)) for values in product(*facets.values())]
    store(*(nightly([100] * 6 + [80], **point) for point in points))
    page = open_report()
    for left, (facet, values) in zip((8, 4, 2, 1), facets.items(), strict=True):
        page.get_by_label(f"Filter by {facet}").select_option(label=values[1])
        assert len(texts(page, "#entries button")) == left
    label = "m2 on v2 cores=4 machine=h2 backend=b2"
    page.locator("#timeline h3", has_text=label).wait_for()
    assert texts(page, ".verdict strong") == [label]
    assert texts(page, ".tallies .badge")[0] == "1 regressed"
    assert texts(page, "#scaling h3") == ["m2"]
    drawn(page, "#scaling .chart")
    assert texts(page, "#scaling .legend span") == ["v2 backend=b2"]
    assert texts(page, "#stages tbody th") == texts(drawn(page, "#stages .chart"), ".ytick") == ["cores=4 backend=b2"]
    page.get_by_role("button", name="Clear").click()
    page.locator("#entries button:not([hidden])").nth(15).wait_for()
    assert texts(page, ".tallies .badge")[0] == "16 regressed"


def test_users_text_stays_text_in_the_page_the_charts_and_the_hovers(open_report):
    result = make_result()
    result["per_operator"][MARKUP] = result["per_operator"].pop("letterbox")
    names = dict.fromkeys(("model", "video", "machine", "track", "cpu_model"), MARKUP)
    counters = [Counter(MARKUP, 0, MARKUP, MARKUP, 1.0, MARKUP)]
    good = nightly([250] * 2, **names, backend=CHART_MARKUP, result=result, counters=counters, notes=[MARKUP])
    good[1] = replace(good[1], tags={MARKUP: MARKUP}, marks=[Mark("accept", MARKUP, good[1].started_at)])
    store(good, nightly([250, None], **names, error=f"{MARKUP} rtsp://me:hunter2@camera/ \x1b\ud800"))
    page = open_report(f"model={MARKUP}")
    assert texts(page, "#scaling h3") == [MARKUP]
    assert texts(page, "[name=model]") == [f"All models {MARKUP}"]
    assert f"failed: {MARKUP} rtsp://me:***@camera/ \\x1b\\ud800" in texts(page, ".verdict li")
    assert MARKUP in hover(page, drawn(page, "#scaling .chart").locator(".point").last)
    stages = drawn(page, "#stages .chart")
    assert f"cores=4 backend={CHART_MARKUP}" in texts(stages, ".ytick")
    assert MARKUP in texts(page, "#stages .legend span")
    bars = [bar for bar in stages.locator(".point").all() if bar.bounding_box()["width"] > 5]
    assert any(hover(page, bar).startswith(f"{MARKUP} at ") for bar in reversed(bars))
    assert "hunter2" not in page.locator("body").text_content()

    page.locator("#entries button", has_text=CHART_MARKUP).click()
    page.locator("#timeline h3", has_text=CHART_MARKUP).wait_for()
    assert f"Accepted: {MARKUP}" in hover(page, metric_chart(page, "fps").locator(".point").last)
    assert page.locator("img").count() == 0


def test_the_policy_refuses_any_request_and_any_other_script(open_report, problems):
    store(nightly([100]))
    page = open_report()
    assert not problems
    refused = page.evaluate(
        """() => new Promise((done) => {
            const seen = [];
            addEventListener("securitypolicyviolation", (event) => {
                if (seen.push(event.effectiveDirective) === 3) done(seen);
            });
            fetch("data:,text").catch(() => {});
            new Image().src = "beside-the-report.png";
            document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
        })"""
    )
    assert sorted(refused) == ["connect-src", "img-src", "script-src-elem"]
    assert page.evaluate("window.ran") is None
    page.close()
    problems.clear()


def test_a_large_history_draws_only_what_is_in_view_and_is_searched(open_report):
    make_history("results/axsweep.db", series=120, nights=8)
    page = open_report()
    assert len(texts(page, "#scaling h3")) == 3
    assert page.locator("#stages .js-plotly-plot").count() == 0
    page.locator("#scaling .more").click()
    assert len(texts(page, "#scaling h3")) == 8
    drawn(page, "#scaling .card:last-child .chart")

    page.get_by_label("Find a series").fill("LOBBY model-07 cores=1")
    assert texts(page, "#entries strong") == ["model-07 on lobby cores=1"]
    page.get_by_label("Find a series").fill("lobby model-07")
    page.locator("#entries [aria-current=true]").press("ArrowDown")
    page.locator("#timeline h3", has_text="model-07 on lobby cores=2").wait_for()
    page.get_by_label("Find a series").fill("no such thing")
    assert texts(page, "#history .nothing, #timeline") == ["No series matches."]


def test_a_phone_never_scrolls_sideways(open_report):
    points = product(("a_long_name_" * 8, "other"), ("onnxruntime_" * 4, "openvino"), (1, 4))
    store(*(nightly([100] * 6 + [70], model=model, backend=backend, cores=cores) for model, backend, cores in points))
    page = open_report(width=380)
    for section in ("#scaling", "#stages", "#history"):
        assert drawn(page, f"{section} .chart").bounding_box()["width"] > 280
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
