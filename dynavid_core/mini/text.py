"""Mini's text encoder: one token for each topic that it knows, with no weights."""

import re

import torch

# Each topic's choices, and the words that pick them. The order fixes the embeddings.
VOCABULARY: dict[str, dict[str, str]] = {
    "action": {
        "run": "run runs running runner sprint sprints sprinting jog jogs jogging",
        "flip": "flip flips flipping backflip backflips backflipping somersault somersaults",
        "cartwheel": "cartwheel cartwheels cartwheeling",
        "spin": "spin spins spinning twirl twirls twirling pirouette pirouettes",
    },
    "colour": {
        "red": "red crimson scarlet",
        "yellow": "yellow gold golden",
        "blue": "blue navy",
        "purple": "purple violet magenta",
    },
    "setting": {
        "meadow": "meadow grass grassy field park lawn",
        "desert": "desert sand sandy dunes beach",
        "night": "night dark stage",
    },
}
# Left to choose, mini blends its colours into mud.
DEFAULT_WORDS = {"colour": "red", "setting": "meadow"}
TEXT_WIDTH = 16
TEXT_TOKENS = len(VOCABULARY) + 1

_CHOICES = [choice for choices in VOCABULARY.values() for choice in choices]

UNKNOWN_PROMPT = "Mini knows no word of this prompt, so it will choose for itself. It knows " + (
    "; ".join(f"the {topic}s {', '.join(choices)}" for topic, choices in VOCABULARY.items()) + "."
)


def understood(prompt: str) -> dict[str, str]:
    """The first choice that the prompt names for each topic."""
    words = re.findall(r"[a-z]+", prompt.lower())
    found: dict[str, str] = {}
    for topic, choices in VOCABULARY.items():
        meanings = {word: choice for choice, spellings in choices.items() for word in spellings.split()}
        if named := [meanings[word] for word in words if word in meanings]:
            found[topic] = named[0]
    return found


def embed(words: dict[str, str]) -> torch.Tensor:
    """[TEXT_TOKENS, TEXT_WIDTH]: a one-hot token for each topic's choice, then zeros."""
    embedding = torch.zeros(TEXT_TOKENS, TEXT_WIDTH)
    for token, choice in enumerate(words[topic] for topic in VOCABULARY if topic in words):
        embedding[token, _CHOICES.index(choice)] = TEXT_WIDTH**0.5
    return embedding


class MiniTextEncoder:
    negative_prompt = ""

    def encode(self, prompt: str) -> torch.Tensor:
        """All zeros where no word is known, as in a negative prompt."""
        words = understood(prompt)
        return embed(words and DEFAULT_WORDS | words)
