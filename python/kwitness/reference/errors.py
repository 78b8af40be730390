"""The ways in which recording stops without blaming the reference."""


class Unsupported(Exception):
    """The reference does something that the oracle does not model."""


class TooCostly(Exception):
    """This input makes the reference too large for one case."""
