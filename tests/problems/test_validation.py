import pytest

from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.problems.validation import validator_faults
from tests.support.packages import CURRENT, data, suite_of

AT_MOST = "import sys\nif int(input()) > int(sys.argv[1]): sys.exit('too big')\nsys.exit(42)"
SOUND = data("secret/1") | {
    "problem.yaml": CURRENT,
    "input_validators/most.py": AT_MOST,
    "input_validators/shape.ctd": "INT(0, 1000) NEWLINE",
    "data/test_group.yaml": "input_validator_args: {most: [5]}",
    "data/invalid_input/big.in": "6\n",
    "data/invalid_input/shape.in": " 1\n",
    **data("invalid_output/1", "valid_output/1"),
    "data/invalid_output/1.out": "2",
    "data/valid_output/1.out": " 1",
}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        (
            {"data/secret/1.in": "9\n"},
            "secret/1.in: is refused by input_validators/most.py: too big",
        ),
        ({"data/secret/1.in": "1"}, "secret/1.in: is refused by input_validators/shape.ctd"),
        ({"data/invalid_input/big.in": "5\n"}, "big.in: is invalid, but no input validator"),
        ({"data/invalid_output/1.out": "1"}, "invalid_output/1.out: is invalid, but is accepted"),
        ({"data/valid_output/1.out": "3"}, "valid_output/1.out: is valid, but is refused: line 1"),
        ({"input_validators/v.viva": ""}, "input_validators/v.viva: cannot be run"),
        ({"input_validators/v.py": "def"}, "input_validators/v.py: cannot be run"),
    ],
)
def test_each_file_that_a_validator_judges_wrongly_is_named(change, fault):
    faults = validator_faults(suite_of(SOUND | change).package, TRUSTED, 2)
    assert [fault in each for each in faults] == ([True] if fault else []), faults
