import pytest

from casemill.web import charts
from db.histogram import upper_seconds
from db.workers import Activity


def counts(**buckets):
    numbers = {int(name[1:]): cases for name, cases in buckets.items()}
    return [(upper_seconds(b - 1), upper_seconds(b), cases) for b, cases in numbers.items()]


@pytest.mark.parametrize("span", range(0, 170, 3))
def test_a_histogram_of_any_span_fits_its_box_and_has_a_readable_axis(span):
    chart = charts.histogram(counts(**{"b7": 1_000_000, f"b{8 + span}": 1}))
    assert all(bar.left > 0 and bar.left + bar.width < 100 for bar in chart.bars)
    assert [bar.height for bar in chart.bars] == [100, 2]
    assert 2 <= len(chart.ticks) <= 6


def test_a_tick_stands_where_its_time_is():
    chart = charts.histogram(counts(b60=1, b80=5, b100=1))
    assert chart.bars[1].label == "5 cases: 882 µs to 1.05 ms"
    [tick] = [tick for tick in chart.ticks if tick.label == "1 ms"]
    assert 0 < tick.left - chart.bars[1].left < chart.bars[1].width


def test_a_large_fleet_shares_its_last_lane_and_no_case_is_lost():
    activity = [Activity(f"w{n}", 11 - n, n + 1) for n in range(12)]
    lanes = charts.timeline(1.0, 10, activity).lanes
    assert [lane.worker for lane in lanes[-2:]] == ["w5", "5 other workers"]
    assert sum(lane.cases for lane in lanes) == sum(each.cases for each in activity)
    assert max(bar.left for lane in lanes for bar in lane.bars) == 90
