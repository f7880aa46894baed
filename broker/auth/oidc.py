"""Checks an OIDC issuer's access tokens, and maps them to callers."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import jwt

from broker.auth.identity import Caller, Role
from broker.auth.issuer_keys import IssuerKeys, Json
from broker.auth.tokens import OIDC_PREFIX, Grant, digest_of
from broker.errors import Forbidden, Unauthenticated
from broker.settings import Settings

# This allows for an issuer whose clock is ahead. It does not apply to expiry.
_CLOCK_SKEW_SECONDS = 60
_LONGEST_NAME = 64 - len(OIDC_PREFIX)
_UNUSUAL = re.compile(r"[^\w.@+|-]", re.ASCII)
_HASH_CHARACTERS = 32
_AUDIENCE_ADVICE = (
    " (the admin sets the audience at the issuer, or in BROKER_OIDC_AUDIENCES; see docs/oidc.md)"
)


class Oidc:
    def __init__(self, settings: Settings, keys: IssuerKeys, resources: Sequence[str]) -> None:
        """`resources` are the URLs that a client may have asked a token for."""
        self._settings = settings
        self._audiences = settings.oidc_audiences or list(resources)
        self.keys = keys

    async def grant(self, token: str) -> Grant:
        """Expiry and revocation are not checked here, but by `Grant.ending`."""
        try:
            claims = await self._verified(token)
            expires = datetime.fromtimestamp(claims["exp"], UTC)
            issued = datetime.fromtimestamp(claims["iat"], UTC) if "iat" in claims else None
        except jwt.InvalidAudienceError:
            raise _refused(
                f"it was issued for another audience than {self._audiences[0]}{_AUDIENCE_ADVICE}"
            ) from None
        except jwt.MissingRequiredClaimError as error:
            advice = _AUDIENCE_ADVICE if error.claim == "aud" else ""
            raise _refused(f"it has no `{error.claim}` claim{advice}") from None
        except jwt.ImmatureSignatureError:
            raise _refused("it is not valid yet") from None
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError, OSError, RecursionError):
            raise _refused("it is not a well-formed JWT") from None
        name = self._name(claims)
        return Grant(Caller(name, self._role(name, claims)), digest_of(name), expires, issued)

    async def _verified(self, token: str) -> Json:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        algorithm, allowed = unverified["header"].get("alg"), self._settings.oidc_algorithms
        if algorithm not in allowed:
            raise _refused(f"it is not signed with {' or '.join(allowed)} (BROKER_OIDC_ALGORITHMS)")
        # This is checked first, so that another issuer's tokens never cause a fetch of the keys.
        if unverified["payload"].get("iss") != self._settings.oidc_issuer:
            raise _refused(f"its issuer is not {self._settings.oidc_issuer}")
        for published in await self.keys.named(unverified["header"].get("kid")):
            if published.get("alg", algorithm) != algorithm:
                continue
            try:
                return jwt.decode(
                    token,
                    jwt.PyJWK(published, algorithm),
                    allowed,
                    audience=self._audiences,
                    issuer=self._settings.oidc_issuer,
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["exp", "aud"], "verify_exp": False},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                continue
        raise _refused("its signature is by none of the issuer's keys")

    def _name(self, claims: Json) -> str:
        claim = self._settings.oidc_user_claim
        given = _claim(claims, claim)
        if not isinstance(given, str) or not given:
            raise _refused(f"it has no `{claim}` claim (BROKER_OIDC_USER_CLAIM)")
        if claim == "email" and claims.get("email_verified") in (False, "false"):
            raise _refused("the issuer has not verified its email address")
        return user_name(given)

    def _role(self, name: str, claims: Json) -> Role:
        settings = self._settings
        held = _claim(claims, settings.oidc_role_claim)
        # A string is one group's name, or a list of scopes.
        values = [held, *held.split()] if isinstance(held, str) else held if isinstance(held, list) else []
        roles = [Role(role) for value, role in settings.oidc_roles.items() if value in values]
        if roles:
            return max(roles, key=list(Role).index)
        if settings.oidc_default_role:
            return Role(settings.oidc_default_role)
        raise Forbidden(
            f"{name} has no role here: the token's `{settings.oidc_role_claim}` holds no value that "
            "BROKER_OIDC_ROLES names. Ask the broker's admin."
        )


def user_name(claimed: str) -> str:
    """A name that must be altered gets a `~` and a hash of the original, so that it stays unique."""
    if len(claimed) <= _LONGEST_NAME and not _UNUSUAL.search(claimed):
        return OIDC_PREFIX + claimed
    readable = _UNUSUAL.sub("_", claimed)[: _LONGEST_NAME - _HASH_CHARACTERS - 1]
    return f"{OIDC_PREFIX}{readable}~{digest_of(ascii(claimed))[:_HASH_CHARACTERS]}"


def _claim(claims: Json, path: str) -> object:
    """Try `path` as a claim's name, which may have dots as a URL does, and then as a dotted path."""
    if path in claims:
        return claims[path]
    found: object = claims
    for step in path.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _refused(why: str) -> Unauthenticated:
    return Unauthenticated(f"The token is refused: {why}. Sign in again, or ask the broker's admin.")
