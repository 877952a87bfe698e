"""Ages as users type them, such as 36h or 7d."""

import re
from datetime import timedelta

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "": "hours", "d": "days", "w": "weeks"}


def parse_age(text: str) -> timedelta | None:
    """None if the text isn't an age. A number alone is hours."""
    match = re.fullmatch(r"\s*([0-9]{1,7}(?:\.[0-9]+)?)\s*([smhdw]?)\s*", text.lower())
    return timedelta(**{_UNITS[match[2]]: float(match[1])}) if match else None
