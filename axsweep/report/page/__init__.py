"""The report: one HTML file that opens offline. Python words every figure; the script only draws."""

from axsweep.report.page.document import render_page, series_order
from axsweep.report.page.over_time import METRICS

__all__ = ["METRICS", "render_page", "series_order"]
