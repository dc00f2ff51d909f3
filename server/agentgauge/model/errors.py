"""The failure that is reported without a traceback."""


class UserError(Exception):
    """Its message names the cause and, where there is one, the mend."""
