"""How a request to an adapter can fail."""

from broker.errors import BrokerError, Unavailable

# What reading a message with missing or mistyped fields raises.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class AdapterRefused(BrokerError):
    """The adapter answered with an error, such as the exception that an expression raised."""

    code = "adapter_refused"


class AdapterSlow(BrokerError):
    code = "timeout"


class AdapterGone(Unavailable):
    pass
