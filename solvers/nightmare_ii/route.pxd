from libc.stdint cimport int64_t, uint64_t

from solvers.grid.kernel cimport Case

# The 64-bit words of scratch memory that `earliest_meeting` uses.
cdef int64_t route_words(const Case *case) noexcept nogil
# The case's answer if one shortest route settles it, and otherwise 0.
cdef int earliest_meeting(const Case *case, uint64_t *scratch) noexcept nogil
