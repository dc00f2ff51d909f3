"""The failures that are reported without a traceback."""


class UserError(Exception):
    """Its message names the cause and, where there is one, the mend."""


class NotFoundError(UserError):
    """What was named does not exist."""


class ConflictError(UserError):
    """What was asked is not possible as things stand."""


class UnavailableError(UserError):
    """Our own storage cannot be used, whatever was asked."""


class ForbiddenError(UserError):
    """Somebody else may do this, but not the one who asked."""
