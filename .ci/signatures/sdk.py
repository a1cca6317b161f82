"""The Python SDK as a command: `sign KEY CARD`, or `verify JWKS CARD...`."""

import json
import sys
from pathlib import Path
from typing import Any

from a2a.client.card_resolver import parse_agent_card
from a2a.utils.signing import InvalidSignaturesError, create_agent_card_signer, create_signature_verifier
from google.protobuf.json_format import MessageToJson
from jwt import PyJWK, PyJWKSet


def load(path: str) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def sign(key_file: str, card_file: str) -> None:
    jwk = load(key_file)
    signer = create_agent_card_signer(PyJWK(jwk), {"kid": jwk["kid"], "alg": jwk["alg"], "typ": "JOSE"})
    print(MessageToJson(signer(parse_agent_card(load(card_file)))))


def verify(jwks_file: str, *card_files: str) -> None:
    keys = PyJWKSet.from_dict(load(jwks_file))
    verifier = create_signature_verifier(lambda kid, _jku: keys[kid], ["EdDSA", "ES256"])
    for card_file in card_files:
        try:
            verifier(parse_agent_card(load(card_file)))
            print("accepted")
        except InvalidSignaturesError:
            print("rejected")


{"sign": sign, "verify": verify}[sys.argv[1]](*sys.argv[2:])
