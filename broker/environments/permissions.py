"""What the operator lets a project run or build."""

from fnmatch import fnmatchcase

from broker.errors import Forbidden
from broker.settings import Settings


def is_allowed(operators_choice: bool | None, settings: Settings) -> bool:
    return settings.is_personal if operators_choice is None else operators_choice


def require_allowed(image: str, settings: Settings) -> None:
    patterns = settings.allowed_images
    if not is_allowed(
        None if patterns is None else any(fnmatchcase(image, one) for one in patterns), settings
    ):
        allowed = ", ".join(patterns or []) or "none"
        raise Forbidden(
            f"This broker does not allow the image {image}. BROKER_ALLOWED_IMAGES has: {allowed}."
        )
