"""Errors whose message is meant for the operator and needs no traceback."""


class HivlaError(Exception):
    """Something failed in a way that the message explains."""

    exit_status = 1


class BadInputError(HivlaError):
    """A task, file or setting was refused. The message names the cause and the remedy."""

    exit_status = 2
