"""The page as a link, on paper, on a touch screen and with a keyboard."""

from tests.page.builders import nightly, store
from tests.page.looking import drawn, metric_chart, texts


def test_the_address_holds_the_view(open_report):
    store(*(nightly([100] * 3, model=model, cores=cores) for model in ("first", "b & c") for cores in (1, 4)))
    page = open_report()
    page.get_by_label("Filter by model").select_option(label="first")
    page.get_by_role("link", name="Scaling").click()
    page.locator("#entries button", has_text="first on traffic cores=4").click()
    sent = open_report(address="#" + page.url.partition("#")[2])
    assert texts(sent, "#timeline h3") == ["first on traffic cores=4"]
    assert texts(sent, "#scaling h3") == ["first"]
    assert sent.evaluate("scrollY") > 0

    page.get_by_label("Filter by model").select_option(label="b & c")
    page.reload()
    assert texts(page, "#scaling h3") == ["b & c"]
    page.evaluate("location.hash = 'model=gone'")
    assert "nothing with model=gone" in page.locator("#absent:visible").inner_text()
    assert texts(page, "#scaling h3") == ["b & c", "first"]


def test_a_print_out_has_every_verdict_and_whole_charts(open_report):
    store(*(nightly([100] * 6 + [70], model=f"model-{number}") for number in range(6)))
    page = open_report()
    page.evaluate(
        """addEventListener("beforeprint", () => {
            const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
            const fits = (chart) => chart.querySelector("svg")?.width.baseVal.value <= chart.offsetWidth + 1;
            const counts = [".verdict ul", "#scaling .chart", "#stages .chart"].map((each) => shown(each).length);
            window.printed = [counts, shown(".chart").every(fits), document.body.scrollWidth];
        })"""
    )
    page.pdf(format="A4")
    assert page.evaluate("printed") == [[12, 12, 6], True, 700]  # each model has two regressed metrics
    assert len(texts(page, "#scaling h3")) == 3
    assert metric_chart(page, "fps").locator("svg").first.bounding_box()["width"] > 800


def test_a_tap_shows_figures_and_a_swipe_scrolls(open_report):
    store(*(nightly([100 * cores] * 3, cores=cores) for cores in (1, 4)))
    page = open_report(width=380, has_touch=True, is_mobile=True)
    for chart in (metric_chart(page, "fps"), drawn(page, "#stages .chart"), drawn(page, "#scaling .chart")):
        chart.scroll_into_view_if_needed()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        page.locator("#tip").wait_for(state="hidden")
        box = chart.locator(".point").last.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.touchscreen.tap(x, y)
        page.locator("#tip").wait_for(timeout=10_000)
    assert "cores=4" in page.locator("#tip").inner_text()

    before = page.evaluate("scrollY"), chart.evaluate("(chart) => chart.layout.yaxis.range")
    touch = page.context.new_cdp_session(page)
    for kind, moved in [("touchStart", 0), *(("touchMove", moved) for moved in (20, 50, 90))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x - 40, "y": y + 100 - moved}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("(before) => scrollY > before", arg=before[0], timeout=10_000)
    assert chart.evaluate("(chart) => chart.layout.yaxis.range") == before[1]


def test_the_keyboard_reaches_a_charts_figures(open_report):
    runs = store(nightly([100, None, 100]))
    page = open_report()
    chart = metric_chart(page, "fps")
    page.locator("#entries button").focus()
    page.keyboard.press("Tab")
    assert chart.evaluate("(chart) => chart === document.activeElement")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    for run in (runs[0], runs[2], runs[1]):
        page.keyboard.press("ArrowRight")
        assert run.id in page.locator("#tip:visible").inner_text()
    page.keyboard.press("Escape")
    assert page.locator("#tip").is_hidden()
