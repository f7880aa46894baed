"""An OIDC issuer on loopback."""

import json
import time
from contextlib import contextmanager

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.servers import web_server


def new_key(algorithm):
    if algorithm.startswith("ES"):
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self):
        self.url = self.audience = None
        self.keys = {"rsa": ("RS256", new_key("RS256")), "ec": ("ES256", new_key("ES256"))}
        self.metadata_path = "/realm/.well-known/openid-configuration"
        self.metadata = {}
        self.is_down = False
        self.key_fetches = 0

    def claims(self, **changes):
        now = time.time()
        usual = {"iss": self.url, "aud": self.audience, "sub": "ada", "iat": now, "exp": now + 600}
        merged = usual | {"realm": {"groups": ["engineers"]}} | changes
        return {name: value for name, value in merged.items() if value is not None}

    def token(self, kid="rsa", **changes):
        algorithm, key = self.keys[kid]
        return jwt.encode(self.claims(**changes), key, algorithm, {"kid": kid})

    def answer(self, request):
        if self.is_down:
            return 503, {}, b""
        if request.path == self.metadata_path:
            document = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **self.metadata}
        elif request.path == "/realm/keys":
            self.key_fetches += 1
            document = {"keys": [_published(kid, *key) for kid, key in self.keys.items()]}
        else:
            return 404, {}, b""
        return 200, {"Content-Type": "application/json"}, json.dumps(document).encode()


def _published(kid, algorithm, key):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": kid}


@contextmanager
def running_issuer(certificate=None):
    issuer = Issuer()
    with web_server(issuer.answer, certificate) as server:
        issuer.url = f"{server.url}/realm"
        yield issuer
