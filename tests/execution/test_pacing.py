import sys
from array import array
from itertools import accumulate

import pytest

from casemill_core.execution.executable import Executable
from solvers.limits import Limits

# A case is a number of milliseconds to work for, and its answer is that number again.
C = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
static char buffer[1 << 20], *at = buffer, *end = buffer;
static const char *way;
static int is(const char *name) { return !strcmp(way, name); }
static void work(long ms) { for (long stop = clock() + ms * 1000; ms && clock() < stop;); }
static int byte(void) {
    if (at == end) {
        struct pollfd input = {0, POLLIN, 0};
        if (is("poll")) poll(&input, 1, -1);
        if (is("blocks")) end = buffer + fread(at = buffer, 1, 1 << 16, stdin);
        if (is("small-blocks")) end = buffer + fread(at = buffer, 1, 1024, stdin);
        if (is("poll") || is("read")) end = buffer + read(0, at = buffer, 1 << 16);
    }
    return at < end ? *at++ : EOF;
}
static int number(void) {
    int n = 0, c;
    if (is("scanf")) return scanf("%d\n", &n) == 1 ? n : 0;
    if (is("top-up") && end - at < 32) {
        memmove(buffer, at, end - at), end -= at - buffer, at = buffer;
        end += read(0, end, buffer + 4096 - end);
    }
    while ((c = byte()) != EOF && c < '0');
    for (; c >= '0'; c = byte()) n = n * 10 + c - '0';
    return n;
}
int main(int argc, char **argv) {
    struct stat file;
    way = argv[1];
    fstat(0, &file);
    if (is("map")) end = (at = mmap(0, file.st_size, PROT_READ, MAP_PRIVATE, 0, 0)) + file.st_size;
    if (is("one-read")) end += read(0, buffer, sizeof buffer);
    if (is("rewind")) { while (getchar() != EOF); rewind(stdin); way = "scanf"; }
    int cases = number();
    work(argc > 2 ? atoi(argv[2]) : 0);
    while (cases--) {
        int ms = number();
        if (ms == 666) abort();
        work(ms);
        printf("%d\n", ms);
    }
}
"""
CPP = r"""
#include <ctime>
#include <iostream>
int main() {
    std::ios::sync_with_stdio(false), std::cin.tie(nullptr);
    int cases, ms;
    for (std::cin >> cases; cases--; std::cout << ms << '\n') {
        std::cin >> ms;
        for (long stop = clock() + ms * 1000L; ms && clock() < stop;);
    }
}
"""
PYTHON = """
import sys, time
way = sys.argv[1]
if way == "input": lines = iter(input, None)
if way == "read": lines = iter(sys.stdin.read().split())
if way == "list": lines = iter([count := input()] + [input() for _ in range(int(count))])
if way == "reopen": lines = open("/dev/stdin")
for _ in range(int(next(lines))):
    ms = int(next(lines))
    if ms: time.sleep(ms / 1000)
    print(ms)
"""
JAVA = """
import java.io.*;
public class Paced {
    public static void main(String[] arguments) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        StringBuilder out = new StringBuilder();
        for (int cases = Integer.parseInt(in.readLine()); cases > 0; cases--) {
            int ms = Integer.parseInt(in.readLine());
            if (ms > 0) Thread.sleep(ms);
            out.append(ms).append('\\n');
        }
        System.out.print(out);
    }
}
"""
SOURCES = {"c": C, "cpp": CPP, "py": PYTHON, "java": JAVA}


def planted(count, slow):
    """The arguments of `run_paced`, and the right output."""
    lines = [b"%d\n" % slow.get(index, 0) for index in range(count)]
    return framed(b"%d\n" % count, lines, b""), b"".join(lines)


def framed(head, cases, tail):
    return [head, *cases, tail], array("q", accumulate(map(len, cases), initial=len(head)))


def slowest(paced, count):
    times = paced.nanoseconds
    return set(sorted(range(len(times)), key=times.__getitem__)[-count:])


@pytest.mark.parametrize(
    ("ending", "way"),
    [("c", "scanf"), ("c", "read"), ("cpp", "cin"), ("py", "input"), ("java", "")],
)
def test_three_slow_cases_in_ten_thousand_are_the_three_slowest(build, ending, way):
    ms = 400 if ending == "java" else 150
    file, output = planted(10_000, {17: ms, 5000: ms, 9999: ms})
    paced = build(f"a.{ending}", SOURCES[ending]).given(way).run_paced(*file)
    assert (paced.run.output, paced.reached) == (output, 10_000)
    assert slowest(paced, 3) == {17, 5000, 9999}
    assert paced.nanoseconds[5000] > 0.6e6 * ms
    assert list(paced.printed) == sorted(paced.printed)
    assert paced.printed[-1] == len(output)


@pytest.mark.parametrize("sandbox", ["trusted", "bubblewrap"], indirect=True)
def test_start_up_is_no_case_and_cpu_time_is_each_cases_own(build, sandbox):
    file, output = planted(50, {20: 100})
    paced = build("a.c", C, sandbox).given("scanf", 200).run_paced(*file)
    assert paced.run.output == output
    assert slowest(paced, 1) == {20}
    assert paced.start_up_nanoseconds > 0.19e9
    assert 0.09e9 < paced.cpu_nanoseconds[20] < 0.15e9 > 10 * paced.cpu_nanoseconds[0]


@pytest.mark.parametrize(
    ("ending", "way"),
    [
        *(("c", way) for way in ("map", "one-read", "rewind", "blocks", "poll")),
        *(("py", way) for way in ("read", "list", "reopen")),
    ],
)
def test_a_program_that_cannot_be_paced_is_still_right_and_blames_no_case(build, ending, way):
    file, output = planted(300, {7: 150})
    paced = build(f"a.{ending}", SOURCES[ending]).given(way).run_paced(*file)
    assert (paced.run.output, paced.run.detail.error) == (output, None)
    assert (paced.nanoseconds, paced.cpu_nanoseconds, paced.reached) == (None, None, 300)


def test_a_program_that_reads_small_blocks_ahead_blames_no_case(build):
    file, output = planted(6300, dict.fromkeys(range(0, 6300, 64), 1))
    paced = build("a.c", C).given("small-blocks").run_paced(*file)
    assert (paced.run.output, paced.nanoseconds) == (output, None)


def test_a_reader_that_counts_on_full_reads_still_gives_the_plain_output(build):
    file, output = planted(40, {0: 12, 1: 13, 30: 14})
    assert build("a.c", C).given("top-up").run_paced(*file).run.output == output


def test_a_later_stage_of_a_pipeline_is_not_timed_by_the_first(build):
    file, output = planted(100, {7: 100})
    program = build("a.c", C)
    piped = Executable(("sh", "-c", 'cat | "$0" scanf', *program.words), program.folder)
    paced = piped.run_paced(*file)
    assert (paced.run.output, paced.nanoseconds) == (output, None)


OVERLAPPING = """
import os, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
def solve(n):
    end = time.thread_time() + n / 1000
    while sys.argv[2] == "spin" and time.thread_time() < end: pass
    time.sleep(n / 1000 * (sys.argv[2] == "sleep"))
count, free, reading = int(input()), threading.Semaphore(2), threading.Lock()
def take(_):
    with reading: n = int(input())
    solve(n)
with ThreadPoolExecutor(2) as pool:
    for case in range(count):
        if sys.argv[1] == "turns":
            pool.submit(take, case)
        elif sys.argv[1] == "pool":
            free.acquire()
            pool.submit(solve, int(input())).add_done_callback(lambda _: free.release())
        else:
            case > 1 and os.wait()
            n = int(input())
            os.fork() or (solve(n), os._exit(0))
        print(case, flush=True)
"""


@pytest.mark.parametrize("work", ["sleep", "spin"])
@pytest.mark.parametrize("way", ["turns", "pool", "children"])
def test_cases_that_are_worked_on_side_by_side_get_no_times(tmp_path, way, work):
    file, _ = planted(12, dict.fromkeys(range(12), 50) | {3: 200})
    paced = Executable((sys.executable, "-Sc", OVERLAPPING, way, work), tmp_path).run_paced(*file)
    assert (paced.run.detail.error, paced.nanoseconds, paced.doubted) == (None, None, None)


@pytest.mark.parametrize("way", ["pool", "children"])
def test_overlapping_cases_are_noticed_though_each_is_shorter_than_a_look(tmp_path, way):
    file, _ = planted(300, dict.fromkeys(range(300), 8))
    program = Executable((sys.executable, "-Sc", OVERLAPPING, way, "sleep"), tmp_path)
    paced = program.run_paced(*file)
    assert (paced.run.detail.error, paced.nanoseconds, paced.doubted) == (None, None, None)


def test_the_last_case_is_not_charged_for_the_exit(tmp_path):
    code = "import time\nfor _ in range(int(input())): print(input(), flush=True)\ntime.sleep(1)"
    paced = Executable((sys.executable, "-Sc", code), tmp_path).run_paced(*planted(5, {})[0])
    assert paced.nanoseconds[-1] < 0.5e9 < paced.run.nanoseconds


@pytest.mark.parametrize("sandbox", ["trusted", "bubblewrap"], indirect=True)
def test_a_case_that_passes_its_limit_stops_the_run(build, sandbox):
    file, _ = planted(1000, {400: 600_000})
    paced = build("a.py", PYTHON, sandbox).given("input").run_paced(*file, Limits(seconds=1))
    assert paced.run.detail.error == "passed the time limit of 1 s"
    assert (paced.reached, paced.out_of_total_time) == (401, False)
    assert paced.nanoseconds[400] > 1e9


def test_the_limit_of_a_case_does_not_stop_a_program_that_reads_everything_first(build):
    file, output = planted(20, dict.fromkeys(range(20), 40))
    program = build("a.py", PYTHON).given("list")
    assert program.run_paced(*file, Limits(seconds=0.5), 60).run.output == output
    unbounded = program.run_paced(*file, Limits(seconds=0.5))
    assert unbounded.run.detail.error == "passed the time limit of 0.5 s"
    assert (unbounded.nanoseconds, unbounded.out_of_total_time) == (None, True)


def test_the_limit_of_the_whole_run_is_told_from_that_of_a_case(build):
    file, _ = planted(1000, dict.fromkeys(range(1000), 20))
    paced = build("a.py", PYTHON).given("input").run_paced(*file, Limits(seconds=30), 0.5)
    assert (paced.run.detail.verdict, paced.out_of_total_time) == ("time-limit", True)


def test_a_crash_names_the_case_that_was_reached(build):
    file, _ = planted(100, {41: 666})
    paced = build("a.c", C).given("scanf").run_paced(*file)
    assert "SIGABRT" in paced.run.detail.error
    assert paced.reached == len(paced.nanoseconds) == 42


@pytest.mark.parametrize("head", [b"", b"head\n"])
@pytest.mark.parametrize("tail", [b"", b"0 0\n"])
def test_every_byte_arrives_whatever_the_shape_of_the_cases(tmp_path, head, tail):
    cases = [b"", b"x", b"\n\n", b" " * 2000 + b"y\n", b"", b"z" * 300_000 + b"\n", b"\xff\0", b""]
    copy = "import os\nwhile piece := os.read(0, 5000): os.write(1, piece)"
    paced = Executable((sys.executable, "-Sc", copy), tmp_path).run_paced(
        *framed(head, cases, tail)
    )
    assert paced.run.output == head + b"".join(cases) + tail
    assert len(paced.nanoseconds) == len(cases)


def test_a_program_that_cannot_start_says_so(tmp_path):
    file, _ = planted(3, {})
    assert "cannot start" in Executable(("./absent",), tmp_path).run_paced(*file).run.detail.error
