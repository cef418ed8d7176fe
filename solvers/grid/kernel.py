# cython: language_level=3
"""The base of the compiled solvers. Its methods are declared and described in kernel.pxd."""


class Kernel:
    def words_needed(self, case):  # type: ignore[no-untyped-def]
        return 0

    def answer(self, case, scratch):  # type: ignore[no-untyped-def]
        return -1
