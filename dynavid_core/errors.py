"""The one error that users are meant to read."""


class DynaVidError(ValueError):
    """Bad input. The message is one line that names the value, the rule and the remedy."""
