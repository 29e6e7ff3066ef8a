"""The errors and warnings of the product. Every message says what was found, where, and what to do."""


class InputError(ValueError):
    """A file, table or argument cannot be used as it is."""


class CurioptWarning(UserWarning):
    """The run went on, but something was left out or has no effect."""
