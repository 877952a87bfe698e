"""The report: one HTML file that opens offline. Python gathers and words every figure; the script only draws."""

from axsweep.report.page.document import render_page
from axsweep.report.page.output import check_destination, write_page

__all__ = ["check_destination", "render_page", "write_page"]
