from casemill_core.formats.inference.structs cimport LineFacts

cdef class LineTable:
    cdef LineFacts *lines
    cdef int count, inked, bytes_read
    cdef bint has_gaps, with_blanks
    cdef int _add(self, const unsigned char *text, int at, int number, bint gap) noexcept
    cdef void _link(self) noexcept
