"""Signs or verifies an agent card with the official A2A Python SDK.

usage: a2a_card.py sign CARD PRIVATE_JWK    prints the signed card
       a2a_card.py verify CARD JWKS         prints "accepted" or "refused"
"""

import json
import sys
from pathlib import Path

from a2a.types import AgentCard
from a2a.utils import signing
from google.protobuf import json_format
from jwt import PyJWK, PyJWKSet


def main(verb: str, card_file: str, key_file: str) -> str:
    """Return what to print."""
    served = json.loads(Path(card_file).read_bytes())
    keys = json.loads(Path(key_file).read_bytes())
    card = json_format.ParseDict(served, AgentCard(), ignore_unknown_fields=True)
    if verb == "sign":
        header = signing.ProtectedHeader(alg="ES256", kid=keys["kid"], typ="JOSE", jku=None)
        signed = signing.create_agent_card_signer(PyJWK(keys), header)(card)
        return json.dumps(served | {"signatures": json_format.MessageToDict(signed)["signatures"]})
    listed = PyJWKSet.from_dict(keys)
    try:
        signing.create_signature_verifier(lambda kid, _: listed[kid or ""], ["ES256"])(card)
    except signing.SignatureVerificationError:
        return "refused"
    return "accepted"


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
