"""Tokens and lines of a short piece of input, cut as the scanner cuts them."""

import re
from itertools import islice

#: One white space character. Keep in step with `_space_length` in the scanner.
SPACE = (
    rb"(?:[\t-\r \xa0]|\xc2[\xa0\x85]|\xa1[\xa1@]|\x81@|\xe2\x80[\x80-\x8b\xa8\xa9\xaf]"
    rb"|\xe2\x81[\x9f\xa0]|\xe3\x80\x80|\xef\xbb\xbf)"
)
# Whole UTF-8 characters, so that the last byte of one is never taken for a Latin-1 space.
_TOKEN = SPACE + rb"*+((?:(?!" + SPACE + rb")(?:[\xc2-\xf4][\x80-\xbf]{1,3}|[\x00-\xff]))*)"


def first_tokens(text: bytes, count: int) -> list[bytes]:
    return [match[1] for match in islice(re.finditer(_TOKEN, text), count) if match[1]]


def is_number(token: bytes) -> bool:
    return token.removeprefix(b"+").rstrip(b"`").isdigit()
