from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef extern from "solvers/grid/native.h" nogil:
    uint64_t load_word(const uint8_t *source)
    void store_word(uint8_t *target, uint64_t word)
    int lowest_bit(uint64_t word)
    int highest_bit(uint64_t word)
    uint64_t bit(int place)
    uint64_t low_bits(int count)
    uint64_t run_right(uint64_t open, uint64_t seeds)
    uint64_t run_left(uint64_t open, uint64_t seeds)
    int64_t now_ns()
    int64_t thread_ns()
    bint pack_row(const uint8_t *text, int cells, uint8_t blank, uint8_t *bits)
    int pack_lines(
        const uint8_t *text, int lines, int cells, bint crlf, uint8_t blank, uint8_t *bits
    )
