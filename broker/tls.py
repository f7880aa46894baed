"""One rule for every certificate that the broker or its clients verify."""

import ssl


def accepting_older_authorities(context: ssl.SSLContext) -> ssl.SSLContext:
    """Python 3.13 refuses a chain that lacks key identifiers or a key usage, as older clusters' and many
    companies' do. Its signatures, dates and names are still verified."""
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
