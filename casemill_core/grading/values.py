"""JSON with integers of any length.

Python refuses to convert an integer of thousands of digits, unless that is allowed for the whole
process. So such a one is a Decimal here, which compares as the integer would.
"""

import json
import os
import re
import sys
from decimal import Decimal
from typing import Any

# `json` can write a Decimal only as a string. This mark tells such a string from all others.
_MARK = os.urandom(16).hex()
_MARKED = re.compile(f'"{_MARK}([^"]*)"')


def _integer(digits: str) -> int | Decimal:
    is_long = len(digits) > sys.int_info.str_digits_check_threshold
    return Decimal(digits) if is_long else int(digits)


class _Decoder(json.JSONDecoder):
    def raw_decode(self, s: str, idx: int = 0) -> tuple[Any, int]:
        try:
            return super().raw_decode(s, idx)
        except json.JSONDecodeError:
            raise
        except ValueError:  # Only now, since a call for each integer is several times slower.
            return json.JSONDecoder(strict=False, parse_int=_integer).raw_decode(s, idx)


DECODER = _Decoder(strict=False)
_ENCODER = json.JSONEncoder(
    default=lambda value: f"{_MARK}{value}" if isinstance(value, Decimal) else str(value)
)


def loads(data: bytes) -> Any:
    """Raises ValueError and RecursionError."""
    return DECODER.decode(data.decode())


def dumps(value: object) -> str:
    """One line of ASCII. What JSON has no form for, such as a date, becomes a string."""
    return _MARKED.sub(r"\1", _ENCODER.encode(value))
