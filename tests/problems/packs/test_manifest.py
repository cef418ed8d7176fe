import pytest

from casemill_core.formats.expression import parse_expression
from casemill_core.problems.packs.pack import Pack
from solvers.errors import ProblemError
from tests.problems.packs.making import make_pack

HEAD = 'name = "x"\ncases = "count"\n'
GOOD = HEAD + 'layout = "n"\n'


def layout(text):
    return f'{HEAD}layout = """\n{text}\n"""\n'


@pytest.mark.parametrize(
    ("toml", "line", "reason"),
    [
        (GOOD + 'comand = "./a"', 4, "unknown key `comand`. Did you mean `command`?"),
        (GOOD + "\n[limits]\ntime = 1", 5, "unknown key `limits`"),
        (GOOD + "command = ./a", 4, "not valid TOML"),
        (HEAD + 'layout = """\nn\n', 3, "not valid TOML"),
        (GOOD + 'name = "y"', 4, "not valid TOML"),
        (GOOD + 'command = ["./a"]', 4, "`command` must be text in quotes"),
        (GOOD + 'command = ""', 4, "`command` is empty"),
        (GOOD + 'command = "a \'b"', 4, "cannot be split into words"),
        (GOOD + 'build = "make && strip a"', 4, "has `&&`, but no shell runs it"),
        (GOOD + 'command = "a"\npython = "m:f"', 5, "both name the solver"),
        (GOOD + 'python = "solver.py:f"', 4, 'must be "module:function"'),
        (GOOD + 'python = "gone:f"', 4, "not in the pack's folder"),
        (GOOD + 'sources = ["gone.c"]', 4, "lists gone.c, but"),
        (GOOD + "sources = [1]", 4, "must list files"),
        (GOOD + 'label = "Case: "', 4, "must hold {case} once"),
        (GOOD + "tolerance = nan", 4, "must be at least 0 and below 1"),
        (GOOD + "tolerance = true", 4, "must be a number"),
        ('name = "a/b"\ncases = "one"', 1, "`name` must be"),
        ('name = "x"\n\ncases = "until"', 3, '`cases` must be "count"'),
        ('cases = "one"', None, "`name` is missing"),
        (HEAD, None, "`layout` is missing"),
        (layout("n\na[m]"), 5, "`m` is not read before this point (known: n)"),
        (layout("n\nrepeat n: k\n\na[k]"), 7, "`k` is not read before"),
        (layout("n a[n] b[a]"), 4, "`a` is a list"),
        (layout("n\na[__import__('os')]"), 5, "expected one of + - * / but found `(`"),
        (layout("n\na[n**2]"), 5, "but found `*`"),
        (layout("n\na[(n]"), 5, "expected ) but found nothing more"),
        (layout("n\na[" + "(" * 5000 + "]"), 5, "too long"),
        (layout("n\na[n][n]"), 5, "multiply them"),
        (layout("n, m"), 4, "separate names with spaces"),
        (layout("n\nrepeat n u v"), 5, "needs a colon"),
        (layout("n\nrepeat n:\nu v"), 5, "nothing after its colon"),
        (layout("n\n  m"), 5, "are indented"),
        (layout("n\nrepeat n:\n    a\n  b"), 7, "matches no line above"),
        (layout("repeat until: x"), 4, "needs the tokens"),
        (layout("repeat 1: " * 500 + "x"), 4, "nested more than"),
        (layout("label = 1") + "label = 1", 6, "`label` must be text"),
        (HEAD + 'layout = """n\na[m]"""', 4, "`m` is not read"),
        (HEAD + 'layout = "n\\na[m]"', 3, "`m` is not read"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named_by_line(tmp_path, toml, line, reason):
    (tmp_path / "problem.toml").write_text(toml)
    with pytest.raises(ProblemError) as refusal:
        Pack(tmp_path)
    assert str(refusal.value).startswith(f"{tmp_path}/problem.toml:{f'{line}:' if line else ''} ")
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "value"),
    [("n-m-1", 3), ("n+m*2", 13), ("(n+m)*2", 20), ("n*(n-1)/2", 21), ("-m + 010", 7), ("in", 1)],
)
def test_counts_follow_the_usual_order_of_operations(text, value):
    assert parse_expression(text).evaluate({"n": 7, "m": 3, "in": 1}) == value


def test_the_version_follows_the_sources_and_not_the_place_or_line_ends(tmp_path):
    def version(folder, text, other="", **keys):
        files = {"a.c": text, "notes.txt": other}
        return make_pack(tmp_path / folder, files, sources=["*.c"], **keys).version

    first = version("a", "x\n")
    assert version("b", "x\r\n", other="changed") == first
    assert version("c", "y\n") != first
    assert version("d", "x\n", ignore_case=True) != first


def test_a_python_solver_is_part_of_the_version_unasked(tmp_path):
    versions = {make_pack(tmp_path, {"s.py": text}, python="s:f").version for text in "ab"}
    assert len(versions) == 2


def test_a_manifest_saved_by_notepad_is_read(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "problem.toml").write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
        assert Pack(tmp_path).name == "x"
