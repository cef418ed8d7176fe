from libc.stdint cimport int64_t, uint8_t, uint64_t

from solvers.grid.native cimport load_word, low_bits

# A packed case whose sizes and marks have been checked. At least 8 bytes can be read past `walls`.
cdef struct Case:
    int rows
    int cols
    int stride
    int mark_rows[8]
    int mark_cols[8]
    const uint8_t *walls

cdef class Kernel:
    # The 64-bit words of scratch memory that `answer` uses. They come uninitialised.
    cdef int64_t words_needed(self, const Case *case) noexcept nogil
    # A number from 0 up, or -1 for a lost game.
    cdef int answer(self, const Case *case, uint64_t *scratch) noexcept nogil

# A bit for each cell that is not an X, for columns 64 * word onwards. The word must be in the grid.
cdef inline uint64_t open_cells(const Case *case, int row, int word) noexcept nogil:
    cdef uint64_t walls = load_word(case.walls + row * case.stride + 8 * word)
    return ~walls & low_bits(min(64, case.cols - 64 * word))

cdef inline bint is_wall(const Case *case, int row, int col) noexcept nogil:
    return case.walls[row * case.stride + (col >> 3)] >> (col & 7) & 1
