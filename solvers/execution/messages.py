"""What a caller and its launcher say to each other.

These are plain classes, because importing `dataclasses` would double the launcher's start-up.
"""


class Stop:
    """Why the launcher ended a program, or could not start it."""

    NONE = ""
    START = "start"
    TIME = "time"
    #: One case of a paced run passed its own limit.
    CASE_TIME = "case-time"
    MEMORY = "memory"
    OUTPUT = "output"
    #: Its output could not be stored.
    DISK = "disk"
    #: It needs its input as a file, and must be run again with one.
    UNPACEABLE = "unpaceable"
    #: The caller no longer wants the result.
    CALLED_OFF = "called-off"
    #: The launcher itself was killed.
    LOST = "lost"


class Order:
    """One run, as the launcher needs it. It arrives with open files for input and output.

    `seconds` leaves out waiting for a core and `wall_seconds` does not. `bounds` makes the run a
    paced one: the offsets in the input of each case and of the tail, as 64-bit numbers.
    """

    def __init__(
        self,
        *,
        words: list[bytes],
        folder: bytes,
        environment: list[bytes],
        seconds: float,
        wall_seconds: float,
        memory_bytes: float,
        output_bytes: int,
        join_streams: bool,
        bounds: bytes,
        case_seconds: float,
        unpaced_seconds: float,
    ) -> None:
        self.words = words
        self.folder = folder
        self.environment = environment
        self.seconds = seconds
        self.wall_seconds = wall_seconds
        self.memory_bytes = memory_bytes
        self.output_bytes = output_bytes
        self.join_streams = join_streams
        self.bounds = bounds
        self.case_seconds = case_seconds
        self.unpaced_seconds = unpaced_seconds


class Reply:
    """How a run ended. `code` is the exit code, minus the signal, or an errno (START, DISK).

    The last six fields are of a paced run. Its arrays hold a 64-bit number for each case that was
    reached, and the two of times are empty where they might blame the wrong case.
    """

    def __init__(
        self,
        *,
        stop: str,
        code: int = 0,
        nanoseconds: int = 0,
        cpu_nanoseconds: int = 0,
        peak_bytes: int = 0,
        stderr: bytes = b"",
        start_up_nanoseconds: int = 0,
        reached: int = 0,
        case_nanoseconds: bytes = b"",
        case_cpu_nanoseconds: bytes = b"",
        printed: bytes = b"",
        needs_confirming: bool = False,
    ) -> None:
        self.stop = stop
        self.code = code
        self.nanoseconds = nanoseconds
        self.cpu_nanoseconds = cpu_nanoseconds
        self.peak_bytes = peak_bytes
        self.stderr = stderr
        self.start_up_nanoseconds = start_up_nanoseconds
        self.reached = reached
        self.case_nanoseconds = case_nanoseconds
        self.case_cpu_nanoseconds = case_cpu_nanoseconds
        self.printed = printed
        self.needs_confirming = needs_confirming
