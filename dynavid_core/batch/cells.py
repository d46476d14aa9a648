"""A cell of a shot list, as the value that its input takes."""

import json
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from ..errors import DynaVidError
from .workflow import Widget

_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_LONGEST_NUMBER = 64
# From here up, a spreadsheet shows and saves a whole number as 1.23457E+11.
_ROUNDED_FROM = 10**11


def cell_value(cell: Any, widget: Widget, delimiter: str) -> Any:
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    if widget.kind == "STRING":
        return text
    if widget.kind == "COMBO":
        return _choice(text.strip(), widget.choices)
    text = _narrow(text).strip()
    if widget.kind == "BOOLEAN":
        if text.casefold() not in _TRUTH:
            raise DynaVidError(f"{text[:40]!r} is neither true nor false. Use one of those.")
        return _TRUTH[text.casefold()]
    return _number(text, widget, delimiter)


def _narrow(text: str) -> str:
    """Chinese and Japanese keyboards type wide digits and letters."""
    return unicodedata.normalize("NFKC", text)


def _choice(text: str, choices: list[Any]) -> Any:
    def loosely(name: object) -> str:
        # Model names hold the server's own slash.
        return _narrow(str(name)).replace("\\", "/").casefold()

    found = [c for c in choices if str(c) == text] or [c for c in choices if loosely(c) == loosely(text)]
    if len(found) != 1:
        offered = ", ".join(map(str, choices[:12])) + ", ..." * (len(choices) > 12)
        remedy = f"Use one of {offered}." if choices else "Add the file there."
        raise DynaVidError(f"{text[:80]!r} is not among the server's choices. {remedy}")
    return found[0]


def _number(text: str, widget: Widget, delimiter: str) -> int | float:
    """Either mark may be the decimal one, so long as only one reading suits the input."""
    whole, low, high = widget.kind == "INT", widget.options.get("min"), widget.options.get("max")
    spelled = text.replace("\N{MINUS SIGN}", "-")
    point, comma = _reading(spelled, ".", ","), _reading(spelled, ",", ".")
    if delimiter == "," and "," not in text and point is not None:
        comma = None
    readings = {reading for reading in (point, comma) if reading is not None}
    if not readings:
        raise DynaVidError(f"{text[:40]!r} is not a number. Write one like {'42' if whole else '1.5'}.")
    if whole and "e" in text.lower() and max(readings) >= _ROUNDED_FROM:
        raise DynaVidError(f"{text} has lost digits. Format the column as text, and enter the number again.")
    values = [int(r) if whole else float(r) for r in readings if not whole or r == int(r)]
    values = sorted(v for v in values if (low is None or low <= v) and (high is None or v <= high))
    if not values:
        limits = f" from {low}" * (low is not None) + f" up to {high}" * (high is not None)
        raise DynaVidError(f"{text} does not fit. Use a {'whole ' * whole}number{limits}.")
    if len(values) > 1:
        raise DynaVidError(f"{text} could be {values[0]:g} or {values[1]:g}. Write it as one of those.")
    return values[0]


def _reading(text: str, decimal: str, thousands: str) -> Decimal | None:
    gap = rf"[{thousands}\s'\u2019]"
    digits = rf"[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|[0-9]+|(?=[{decimal}][0-9])"
    number = rf"[+-]?({digits})([{decimal}][0-9]*)?([eE][+-]?[0-9]{{1,3}})?"
    if len(text) > _LONGEST_NUMBER or not re.fullmatch(number, text):
        return None
    value = Decimal(re.sub(gap, "", text).replace(decimal, "."))
    return value if math.isfinite(value) else None
