"""Turns the lower layers' errors into the public ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import TypeVar

from casemill import errors
from casemill_core.errors import FileError, FileTooLargeError, OptionError, SourceError
from db.errors import BadUrlError, JobGoneError, KeyTakenError, StoreError, UnreachableError
from solvers.errors import (
    InputError,
    InputTooLargeError,
    ProblemError,
    SolversError,
    UnrecognisedError,
    printable,
)

Piece = TypeVar("Piece")
Class = TypeVar("Class", bound=type)


@contextmanager
def public_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        large = isinstance(error, InputTooLargeError)
        kind = errors.TooLargeError if large else errors.BadInputError
        public = kind(str(error), line=error.line, case=error.case)
        public.parts = {
            "file": printable(error.file),
            "excerpt": error.excerpt,
            "hint": error.hint,
            "parameter": "problem" if isinstance(error, UnrecognisedError) else None,
        }
        raise public from error
    except OptionError as error:
        raise errors.UsageError(str(error)) from error
    except FileError as error:
        large = isinstance(error, FileTooLargeError)
        raise (errors.TooLargeError if large else errors.BadInputError)(str(error)) from error
    except (ProblemError, SourceError) as error:
        raise errors.BadProblemError(str(error)) from error
    except SolversError as error:
        raise errors.CasemillError(str(error)) from error
    except UnreachableError as error:
        raise errors.UnavailableError(str(error)) from error
    except BadUrlError as error:
        raise errors.UsageError(f"CASEMILL_DATABASE_URL: {error}") from error
    except KeyTakenError as error:
        raise errors.IdempotencyError(
            "this idempotency key was used before, with another file or other options"
        ) from error
    except JobGoneError as error:
        raise errors.NotFoundError(str(error)) from error
    except StoreError as error:
        raise errors.StorageError(str(error)) from error


def public_pieces(pieces: Iterator[Piece]) -> Iterator[Piece]:
    with public_errors():
        yield from pieces


def raises_public_errors(cls: Class) -> Class:
    """Puts the constructor and each public method of a class under `public_errors`."""
    for name, method in vars(cls).items():
        if isinstance(method, FunctionType) and (name == "__init__" or not name.startswith("_")):
            setattr(cls, name, public_errors()(method))
    return cls
