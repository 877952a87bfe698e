"""Ages as users type them."""

import re
from datetime import timedelta

_AGE_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "": "hours", "d": "days", "w": "weeks"}


def parse_age(text: str) -> timedelta | None:
    """From text such as 36h or 7d, or None if it isn't an age. A number alone is hours."""
    match = re.fullmatch(r"\s*([0-9]{1,7}(?:\.[0-9]+)?)\s*([smhdw]?)\s*", text.lower())
    return timedelta(**{_AGE_UNITS[match[2]]: float(match[1])}) if match else None
