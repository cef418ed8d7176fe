"""The header that carries a download's SHA-256, for server and client alike."""

from base64 import b64encode

# Not RFC 9530's Repr-Digest, which a proxy would make false by compressing the body.
DIGEST_HEADER = "Unencoded-Digest"


def digest_field(sha256: bytes) -> str:
    return f"sha-256=:{b64encode(sha256).decode()}:"
