/* C helpers for the compiled modules: bit tricks, byte order, clocks and vector instructions.
 *
 * Define CASEMILL_VECTORS as 0 (none) or 1 (SSE2) to test the paths that other machines take.
 */
#ifndef CASEMILL_NATIVE_H
#define CASEMILL_NATIVE_H

#include <stdint.h>
#include <string.h>
#include <time.h>

#ifndef CASEMILL_VECTORS
#ifdef __x86_64__
#define CASEMILL_VECTORS 2
#else
#define CASEMILL_VECTORS 0
#endif
#endif

#if CASEMILL_VECTORS
#include <immintrin.h>
#endif

/* Words are little-endian in memory on every machine, at any alignment. */
static inline uint64_t load_word(const uint8_t *from) {
  uint64_t word;
  memcpy(&word, from, 8);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  return word;
}

static inline void store_word(uint8_t *to, uint64_t word) {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  memcpy(to, &word, 8);
}

static inline int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }

static inline int highest_bit(uint64_t word) { return 63 - __builtin_clzll(word); }

/* The bit that stands for column `place` in its word. */
static inline uint64_t bit(int place) { return (uint64_t)1 << (place & 63); }

/* `count` ones, for a count of 1 to 64. */
static inline uint64_t low_bits(int count) { return ~(uint64_t)0 >> (64 - count); }

/* Spread `seeds` towards higher bits through runs of `open`, which must contain them. Adding a
 * seed to a run of ones carries to the run's end and clears all that it passes. */
static inline uint64_t run_right(uint64_t open, uint64_t seeds) {
  return (open & ~(open + seeds)) | seeds;
}

/* As run_right, towards lower bits. Carries run only one way, so this doubles its stride. */
static inline uint64_t run_left(uint64_t open, uint64_t seeds) {
  for (int stride = 1; stride < 64; stride *= 2) {
    seeds |= open & seeds >> stride;
    open &= open >> stride;
  }
  return seeds;
}

static inline int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The processor time that this thread has had. A system call, so much slower than now_ns. */
static inline int64_t thread_ns(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

/* The body of pack_row, for a `classify` that gives a bit per byte for `width` bytes. */
#define PACK_ROW(width, classify)                       \
  uint64_t walls, blanks, strange = 0;                  \
  for (; cells > (width); cells -= (width)) {           \
    classify(text, blank, &walls, &blanks);             \
    strange |= (walls | blanks) ^ low_bits(width);      \
    store_word(bits, walls);                            \
    text += (width), bits += (width) / 8;               \
  }                                                     \
  classify(text, blank, &walls, &blanks);               \
  store_word(bits, walls & low_bits(cells));            \
  return !(strange | (~(walls | blanks) & low_bits(cells)))

/* The body of pack_lines, for a `pack` that works as pack_row does. */
#define PACK_LINES(pack)                                                    \
  int done = 0;                                                             \
  for (; done < lines; done++) {                                            \
    if (text[cells + crlf] != '\n' || (crlf && text[cells] != '\r')) break; \
    if (!pack(text, cells, blank, bits)) break;                             \
    text += cells + crlf + 1, bits += (cells + 7) / 8;                      \
  }                                                                         \
  return done

#if CASEMILL_VECTORS

static inline void classify_16(const uint8_t *text, uint8_t blank, uint64_t *walls,
                               uint64_t *blanks) {
  __m128i bytes = _mm_loadu_si128((const __m128i *)text);
  *walls = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('X')));
  *blanks = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)blank)));
}

#else

static inline uint64_t bytes_equal(uint64_t bytes, uint8_t wanted) {
  const uint64_t low7 = 0x7F7F7F7F7F7F7F7F, differ = bytes ^ (0x0101010101010101u * wanted);
  const uint64_t top_bits = ~(((differ & low7) + low7) | differ | low7);
  return top_bits * 0x0002040810204081 >> 56;
}

static inline void classify_16(const uint8_t *text, uint8_t blank, uint64_t *walls,
                               uint64_t *blanks) {
  const uint64_t low = load_word(text), high = load_word(text + 8);
  *walls = bytes_equal(low, 'X') | bytes_equal(high, 'X') << 8;
  *blanks = bytes_equal(low, blank) | bytes_equal(high, blank) << 8;
}

#endif

#if CASEMILL_VECTORS >= 2

__attribute__((target("avx2"))) static inline void classify_32(const uint8_t *text, uint8_t blank,
                                                               uint64_t *walls, uint64_t *blanks) {
  __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
  *walls = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('X')));
  *blanks = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)blank)));
}

__attribute__((target("avx2"))) static inline int pack_row_avx2(const uint8_t *text, int cells,
                                                                uint8_t blank, uint8_t *bits) {
  PACK_ROW(32, classify_32);
}

__attribute__((target("avx2"))) static inline int pack_lines_avx2(const uint8_t *text, int lines,
                                                                  int cells, int crlf,
                                                                  uint8_t blank, uint8_t *bits) {
  PACK_LINES(pack_row_avx2);
}

#endif

/* Store a bit per cell, set for an X. True if every cell is an X or `blank`.
 * Reads up to 31 bytes past the text and writes up to 7 past the bits. */
static inline int pack_row(const uint8_t *text, int cells, uint8_t blank, uint8_t *bits) {
  PACK_ROW(16, classify_16);
}

/* Pack up to `lines` rows that each end with LF, or with CR LF if `crlf` is 1. Gives how many. */
static inline int pack_lines(const uint8_t *text, int lines, int cells, int crlf, uint8_t blank,
                             uint8_t *bits) {
#if CASEMILL_VECTORS >= 2
  if (cells > 16 && __builtin_cpu_supports("avx2"))
    return pack_lines_avx2(text, lines, cells, crlf, blank, bits);
#endif
  PACK_LINES(pack_row);
}

#endif
