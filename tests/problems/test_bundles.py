import gzip
import io
import os
import zipfile

import pytest

from casemill_core.bundles import Bundle, BundleLimits
from casemill_core.errors import FileError, FileTooLargeError
from tests.support.trees import Link, Script, make_folder, make_zip

FILES = {"run": Script("#!/bin/sh\n"), "data/1.in": "1 2\n", "data/<b>é.in": "", "z": b"\0\xff"}


@pytest.fixture(params=["folder", "zip"])
def bundle_of(request, tmp_path):
    def make(files, **limits):
        if request.param == "folder":
            return Bundle.from_folder(make_folder(tmp_path / "in", files), BundleLimits(**limits))
        path = make_zip(tmp_path / "in.zip", files)
        return Bundle.from_zip(path, "in.zip", BundleLimits(**limits))

    return make


def contents(bundle):
    return {path: file.read() for path, file in bundle.files.items()}


def test_what_gzip_holds_counts_towards_the_limit(bundle_of):
    files = {f"{n}.in": gzip.compress(bytes(6000)) for n in (1, 2)}
    with pytest.raises(FileTooLargeError, match="limit of 11,999 bytes"):
        bundle_of(files, max_bytes=11_999)


def test_the_same_files_have_one_digest_however_they_arrive(bundle_of, tmp_path):
    bundle = bundle_of(FILES)
    plain = {name: text.encode() if isinstance(text, str) else text for name, text in FILES.items()}
    bundle.unpack(tmp_path / "out")
    bundle.write_zip(packed := io.BytesIO())

    assert contents(bundle) == plain
    assert os.access(tmp_path / "out/run", os.X_OK)
    assert Bundle.from_mapping(plain, executable=["run"]).digest == bundle.digest
    assert Bundle.from_folder(tmp_path / "out").digest == bundle.digest
    assert Bundle.from_zip(packed).digest == bundle.digest


def test_a_name_a_byte_or_an_executable_bit_changes_the_digest():
    bundles = [
        Bundle.from_mapping({"a": b"1"}),
        Bundle.from_mapping({"b": b"1"}),
        Bundle.from_mapping({"a": b"2"}),
        Bundle.from_mapping({"a": b"1"}, executable=["a"]),
        Bundle.from_mapping({"a": b"1", "b": b""}),
    ]
    assert len({bundle.digest for bundle in bundles}) == len(bundles)


def test_links_inside_become_copies_and_a_loop_is_left_out(bundle_of):
    links = {"b/1": Link("../a/1"), "c": Link("a"), "d": Link("c/1"), "a/up": Link("..")}
    bundle = bundle_of({"a/1": "x", **links})
    assert contents(bundle) == dict.fromkeys(["a/1", "b/1", "c/1", "d"], b"x")


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        ("../secret", "leads outside"),
        ("a/../../secret", "leads outside"),
        ("{tmp}/secret", "leads outside"),
        ("nothing", "broken link"),
        ("link", "broken link"),
    ],
)
def test_a_link_that_leads_outside_or_nowhere_is_refused(bundle_of, tmp_path, target, complaint):
    (tmp_path / "secret").write_text("secret")
    with pytest.raises(FileError, match=f"link: .*{complaint}"):
        bundle_of({"a/1": "x", "link": Link(target.format(tmp=tmp_path))})


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "..\\x", "a/b", "x" * 300])
def test_a_name_that_cannot_be_unpacked_safely_is_refused(tmp_path, name):
    with pytest.raises(FileError):
        Bundle.from_zip(make_zip(tmp_path / "in.zip", {"a": "", name: "x"}))
    with pytest.raises(FileError):
        Bundle.from_mapping({"a": b"", name: b"x"})


@pytest.mark.parametrize(
    ("limit", "enough"), [("max_bytes", 12), ("max_entries", 4), ("max_depth", 3)]
)
def test_each_limit_holds_exactly(bundle_of, limit, enough):
    files = {"a/b/c": "123456", "d": "123456"}
    assert bundle_of(files, **{limit: enough}).size == 12
    with pytest.raises(FileTooLargeError, match=f"limit of {enough - 1}"):
        bundle_of(files, **{limit: enough - 1})


def test_links_that_multiply_folders_stop_at_the_limit(bundle_of):
    files = {f"{n}/{side}": Link(f"../{n + 1}") for n in range(14) for side in "abcdefgh"}
    with pytest.raises(FileTooLargeError, match="500 entries"):
        bundle_of({**files, "14/x": ""}, max_entries=500)


@pytest.mark.parametrize("later", [b"2", b"", b"11"])
def test_a_file_that_changes_after_it_was_hashed_is_refused(tmp_path, later):
    bundle = Bundle.from_folder(make_folder(tmp_path / "in", {"a": "1"}))
    (tmp_path / "in/a").write_bytes(later)
    with pytest.raises(FileError, match="changed"):
        bundle.files["a"].read()


def test_a_damaged_zip_and_an_unbounded_method_are_refused(tmp_path):
    whole = make_zip(tmp_path / "a.zip", {"a": "abcdef"}, zipfile.ZIP_STORED).read_bytes()
    with pytest.raises(FileError, match="damaged zip"):
        Bundle.from_zip(io.BytesIO(whole[:-10]))
    with pytest.raises(FileError, match="/a: cannot be unpacked"):
        Bundle.from_zip(io.BytesIO(whole.replace(b"abcdef", b"abcxef")))
    with pytest.raises(FileError, match="deflate"):
        Bundle.from_zip(make_zip(tmp_path / "b.zip", {"a": "x"}, zipfile.ZIP_BZIP2))


def test_unpacking_never_writes_through_what_a_folder_already_holds(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    make_folder(tmp_path / "out", {"a": Link("../elsewhere")})
    with pytest.raises(FileExistsError):
        Bundle.from_mapping({"a/b": b"x"}).unpack(tmp_path / "out")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_an_uploads_huge_directory_is_refused_before_it_is_read(tmp_path):
    # Few enough entries, but a directory of the size that a hundred thousand would have.
    path = make_zip(tmp_path / "a.zip", {f"{n}{'x' * 60_000}": "" for n in range(80)})
    with path.open("rb") as stream, pytest.raises(FileTooLargeError, match="100 entries"):
        Bundle.from_zip(stream, "a.zip", BundleLimits(max_entries=100))
