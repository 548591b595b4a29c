"""The one error that users are meant to see."""


class UserError(ValueError):
    """Bad input or settings. The message names the file or option, the cause and the remedy.

    The command line prints the message alone, without a traceback.
    """


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)
