import io

import pytest

from solvers.builtin import builtin
from solvers.errors import InputError
from solvers.source import Source


@pytest.mark.parametrize(
    ("text", "is_swapped"),
    [
        ("3 2\n..\n...\n", False),
        ("3 2\n. .\n. . .\n", False),
        ("2 3\n...\n..\n..\n", False),
        ("3 2\n..\n..\n..\n", True),
        ("3 2\n. .\n. .\n. .\n", True),
        ("2 3\n. . .\n. . .\n", True),
    ],
)
def test_swapped_sides_are_blamed_only_if_the_second_row_is_wrong_too(text, is_swapped):
    with pytest.raises(InputError, match="row 1 has") as refusal:
        list(builtin("runaway-robot").read(Source(io.BytesIO(text.encode()), "a.in")))
    assert ("swapped" in str(refusal.value)) == is_swapped
    assert "starts with" not in str(refusal.value)
