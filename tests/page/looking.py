"""Read an open report as a person would."""


def drawn(page, selector):
    """Scroll to the first such chart, and wait until it is drawn."""
    chart = page.locator(selector).locator("visible=true").first
    chart.scroll_into_view_if_needed()
    chart.locator(".xtitle").wait_for()
    return chart


def metric_chart(page, metric):
    return drawn(page, f'[data-metric="{metric}"] .chart')


def traces(chart, name):
    return chart.evaluate("(chart, name) => chart.data.filter((trace) => trace.name === name)", name)


def texts(within, selector):
    """Of what is visible, with its white space folded."""
    return [" ".join(text.split()) for text in within.locator(selector).locator("visible=true").all_text_contents()]


def hover(page, mark):
    """The tooltip's text with the pointer on a mark of a chart."""
    mark.scroll_into_view_if_needed()
    page.mouse.move(0, 0)
    page.evaluate(
        "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    )  # scrolling hides it
    page.locator("#tip").wait_for(state="hidden")
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.locator("#tip").wait_for()
    return page.locator("#tip").inner_text()
