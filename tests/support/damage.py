"""Seeded ways to damage a file: cut it, scramble it, or give a field a value that it should not have."""

import json
import re
import struct

_NUMBERS = [0, -1, 1, 2, 255, 9000, 10**5, 2**31 - 1, 2**32, 10**12, 10**30, 1e308, -1e308, 1e-320, 0.5]
_WORDS = [*map(repr, _NUMBERS), "nan", "inf", "1e999", "9" * 5000, "", "x", '"', "\0", "{", "}", "\n"]
_VALUES = [*_NUMBERS, float("nan"), None, True, "", "x", "\0", "\ud800", "../x", [], [[]], [0], {}, {"a": 1}]
_FIELDS = [struct.pack(f"{order}I", n) for order in "<>" for n in (0, 1, 8000, 2**16, 2**31 - 1, 2**32 - 1)]
_FIELDS += [struct.pack(kind, n) for kind in ("<f", "<d") for n in (float("nan"), float("inf"), 3e38)]
_DEEP = "\x01"


def damaged(data, random):
    ways = [_cut, _scramble, _splice, _set_field]
    if re.search(rb"\d[ ,]", data):
        ways += [_set_number] * 4
    if data[:1] in b"{[":
        ways += [_set_value] * 12
    return random.choice(ways)(data, random)


def _place(data, random):
    """Half the time near the start, where the header is."""
    return random.randrange(min(len(data), random.choice([400, len(data)])))


def _cut(data, random):
    return data[: _place(data, random)]


def _scramble(data, random):
    changed = bytearray(data)
    for _ in range(random.choice([1, 1, 3, 20])):
        changed[_place(data, random)] = random.randrange(256)
    return bytes(changed)


def _splice(data, random):
    start = _place(data, random)
    end = start + random.choice([1, 8, 60, 500])
    return data[:start] + data[start:end] * random.choice([0, 0, 2, 300]) + data[end:]


def _set_field(data, random):
    start, field = _place(data, random), random.choice(_FIELDS)
    return data[:start] + field + data[start + len(field) :]


def _set_number(data, random):
    numbers = list(re.finditer(rb"-?\d+(\.\d+)?", data))
    number = numbers[random.randrange(min(len(numbers), random.choice([20, len(numbers)])))]
    return data[: number.start()] + random.choice(_WORDS).encode() + data[number.end() :]


def _set_value(data, random):
    """Valid JSON with one value replaced, removed, or buried in brackets."""
    document = json.loads(data)
    parent, key = random.choice(list(_slots(document)))
    if random.random() < 0.15:
        del parent[key]
    else:
        parent[key] = random.choice([*_VALUES, _DEEP])
    return json.dumps(document).replace(json.dumps(_DEEP), "[" * 50_000 + "]" * 50_000).encode()


def _slots(parent):
    for key, child in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(child, dict | list):
            yield from _slots(child)
