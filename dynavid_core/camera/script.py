"""The text of a camera move, such as `lens:50 orbit:90 + dolly:1, whip:-60`, parsed into steps."""

import difflib
import re
from dataclasses import dataclass, field

from ..errors import DynaVidError
from ..limits import check_limit
from .easing import EASINGS

MAX_MOVE_CHARACTERS = 10_000
MAX_AMOUNT = 10_000

_ANGLE = ("", "deg", "degrees", "\N{DEGREE SIGN}")
_LENGTH = ("", "m", "%")

# Each word's units, and the amount that it means alone.
MOVES: dict[str, tuple[tuple[str, ...], float | None]] = {
    "orbit": (_ANGLE, 45),
    "orbit_up": (_ANGLE, 20),
    "pan": (_ANGLE, 20),
    "tilt": (_ANGLE, 10),
    "roll": (_ANGLE, 20),
    "whip": (_ANGLE, 90),
    "dolly": (_LENGTH, 1),
    "truck": (_LENGTH, 1),
    "crane": (_LENGTH, 1),
    "dolly_zoom": (_LENGTH, 1.5),
    "zoom": (("", "x", "mm"), 1.5),
    "shake": (_ANGLE, 0.5),
    "aim": ((), 1),
    "hold": ((), 1),
}
_STEP_OPTIONS = {"time": ("",), "seed": ("",), "right": _LENGTH, "up": _LENGTH, "ahead": _LENGTH}
_SETTINGS = {"lens": ("", "mm"), "subject": ("", "m")}
_WORDS = MOVES | {name: (units, None) for name, units in (_STEP_OPTIONS | _SETTINGS).items()}
_SYNONYMS = {"static": "hold", "still": "hold", "handheld": "shake", "dollyzoom": "dolly_zoom"}

_STEP_BREAK = re.compile(r"[,;\r\n]|-?>|\bthen\b")
_GAP = re.compile(r"(?:[\s+]|\band\b)*")
_EASE = re.compile(r"ease\s*[:=]?\s*([a-z_-]*)")
_TERM = re.compile(
    r"(?P<name>[a-z]+(?:[_-][a-z]+)*)"
    r"(?:(?:\s*[:=]\s*|\s+)(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"
    r"(?:\s*(?P<unit>degrees|deg|mm|m|x|%|\N{DEGREE SIGN}))?)?(?=[\s+]|$)"
)


@dataclass(frozen=True)
class Term:
    name: str
    amount: float
    unit: str = ""


@dataclass
class Step:
    """Moves that happen at once."""

    moves: list[Term] = field(default_factory=list)
    options: dict[str, Term] = field(default_factory=dict)
    ease: str | None = None

    def option(self, name: str, default: float) -> float:
        return self.options[name].amount if name in self.options else default


@dataclass
class Script:
    """Steps that follow each other, and the `lens` and `subject` that the first one starts with."""

    steps: list[Step] = field(default_factory=list)
    settings: dict[str, float] = field(default_factory=dict)


def parse_script(text: str) -> Script:
    check_limit("The length of the camera move", len(text), MAX_MOVE_CHARACTERS, "Use a camera file.")
    text = re.sub(r"#.*", "", text).lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if decimal_comma := re.search(r"\d+,\d+", text):
        number = decimal_comma[0]
        raise DynaVidError(f"In a camera move a comma starts a new step. Write {number.replace(',', '.')}.")
    script = Script()
    for part in _STEP_BREAK.split(text):
        step = _parse_step(part, script)
        if step.moves:
            script.steps.append(step)
        elif step.options or step.ease:
            raise DynaVidError(f"{part.strip()!r} has no move to apply to. Write it like orbit:90 time:2.")
    if not script.steps:
        raise DynaVidError("The camera move is empty. Write one like orbit:90 or pan:-30, or hold for none.")
    return script


def _parse_step(text: str, script: Script) -> Step:
    step = Step()
    while text := _GAP.sub("", text, count=1):
        if found := _EASE.match(text):
            if found[1] not in EASINGS:
                raise DynaVidError(f"There is no easing {found[1]!r}. Use one of {', '.join(EASINGS)}.")
            step.ease = found[1]
        elif found := _TERM.match(text):
            _add(_term(found), step, script)
        else:
            raise DynaVidError(
                f"{text.strip()[:40]!r} is not a camera move. Write a name and a number, like orbit:90."
            )
        text = text[found.end() :]
    return step


def _term(found: re.Match[str]) -> Term:
    name = found["name"].replace("-", "_")
    name = _SYNONYMS.get(name, name)
    if name not in _WORDS:
        close = difflib.get_close_matches(name, _WORDS, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise DynaVidError(
            f"There is no camera move {name[:40]!r}. {hint}The moves are {', '.join(MOVES)}. "
            "A minus sign reverses one: pan:-30 turns left."
        )
    units, default = _WORDS[name]
    if found["number"] is None:
        if default is None:
            raise DynaVidError(
                f"{name} needs a number, like {name}:2. To set a move's direction use its sign: "
                "pan:30 turns right and tilt:10 looks up."
            )
        return Term(name, default)
    unit = found["unit"] or ""
    if unit not in units:
        allowed = f"a plain number or {' or '.join(units[1:])}" if units[1:] else "a plain number"
        raise DynaVidError(f"{found[0]!r} is not valid: {name} takes {allowed if units else 'no number'}.")
    amount = float(found["number"])
    check_limit(f"The amount of {name}", abs(amount), MAX_AMOUNT, "Use a smaller one.")
    if name in ("zoom", "time", "lens", "subject") and amount < 1e-3:
        hint = " zoom:2 doubles the focal length and zoom:0.5 halves it." if name == "zoom" else ""
        raise DynaVidError(f"{found[0]!r} is not valid: {name} must be 0.001 or more.{hint}")
    return Term(name, amount, unit)


def _add(term: Term, step: Step, script: Script) -> None:
    if term.name in MOVES:
        step.moves.append(term)
    elif term.name in _STEP_OPTIONS:
        step.options[term.name] = term
    elif script.steps:
        raise DynaVidError(
            f"{term.name} sets how the shot starts, so it belongs in the first step. "
            "To change the lens later, write zoom:85mm."
        )
    else:
        script.settings[term.name] = term.amount
