import pytest

from dynavid_core.mini.text import MiniTextEncoder, understood


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("A RED figure backflips, at night.", {"action": "flip", "colour": "red", "setting": "night"}),
        ("blue-suited runner, then a spin", {"action": "run", "colour": "blue"}),
        ("a bored prune", {}),
    ],
)
def test_whole_words_are_read_in_any_case_and_order(prompt, words):
    assert understood(prompt) == words


def test_a_prompt_is_its_meaning():
    encode = MiniTextEncoder().encode
    assert encode("crimson sprinting").equal(encode("run, red"))
    assert not encode("run, red").equal(encode("run, blue"))


def test_an_unnamed_look_is_the_default_but_an_empty_prompt_stays_empty():
    encode = MiniTextEncoder().encode
    assert encode("flip").equal(encode("a red flip in a meadow"))
    assert not encode("").any()
