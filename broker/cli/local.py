"""For the commands that work on a broker's data folder, whether or not the broker is running."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from broker.service.installation import Installation


def installation(*, create: bool = True) -> "Installation":
    from broker.service.installation import Installation
    from broker.settings import load_settings

    return Installation.open(load_settings(), create=create)
