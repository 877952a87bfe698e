"""The report: one HTML file that opens offline. Python words every figure; the script only draws."""
