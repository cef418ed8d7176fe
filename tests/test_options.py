import math
import subprocess
import sys

import pytest

from casemill_core.errors import OptionError
from casemill_core.options import Options
from worker.spec import Spec


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("tolerance", slip) for slip in (1, 1e6, -1e-6, math.nan, math.inf, "1e-6")),
        *(("time_limit", bad) for bad in (0, -1, math.nan, math.inf)),
        *(("k", bad) for bad in ("1,x", "", [0], [1.5])),
        ("cases_per_task", 1.5),
        ("checker_style", "other"),
        ("idempotency_key", "é"),
    ],
)
def test_a_bad_value_is_refused_by_its_name(name, value):
    with pytest.raises(OptionError, match=f"^{name}: must be"):
        Options(**{name: value})


@pytest.mark.parametrize("given", ["1, 10", [1, 10, 1], (1, 10)])
def test_a_list_may_be_given_as_text(given):
    assert Options(k=given).k == (1, 10)


def test_the_users_choice_wins_over_a_problems_own():
    options = Options(tolerance=0).with_defaults({"tolerance": 0.5, "ignore_case": True})
    assert options == Options(tolerance=0.0, ignore_case=True)


def test_a_stored_spec_has_its_options_and_the_limits_of_its_job():
    data = Spec(options=Options(k=[1, 5], tolerance=0, time_limit=1, name="a")).to_data()
    assert Spec.from_data(data, 2.0, None).options == Options(k=[1, 5], tolerance=0, time_limit=2)


def test_options_need_only_the_standard_library():
    code = "import sys, casemill_core.options; print('solvers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
