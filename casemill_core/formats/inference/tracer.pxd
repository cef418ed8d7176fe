from casemill_core.formats.inference.line_table cimport LineTable
from casemill_core.formats.inference.structs cimport MOST_STEPS, CountRule, LineFacts, Move, Probe

cdef class Tracer:
    cdef LineTable table
    cdef LineFacts *lines
    cdef long long most_lines, work
    cdef Move moves[MOST_STEPS]
    cdef int size
    cdef int latest[MOST_STEPS]

    cdef int cases, promised, first_sentinel, first_mark, last_start
    cdef unsigned long long boundaries
    cdef double length_bits
    cdef int sentinel_lines

    cdef Probe *probes
    cdef int probe_count, _next_probe
    cdef bint _tracing
    cdef list starts

    cdef int read_file(self, int cases_step, int stop, bint tracing) except -3
    cdef int read(self, int first, int last, int at) noexcept
    cdef long long count(self, CountRule *rule) noexcept
    cdef int _step(self, int step, int at) noexcept
    cdef int _after_tokens(self, int at, long long count) noexcept
    cdef int _value(self, int step, int column) noexcept
    cdef void _trace(self, int role, int end, int implied) noexcept
