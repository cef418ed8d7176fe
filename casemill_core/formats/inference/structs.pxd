# The records that the compiled modules of this package share.

cdef enum:
    COLUMNS = 6     # Tokens of a line whose values are kept.
    SOURCES = 3     # Earlier lines that a line's width may be predicted from.
    MOST_STEPS = 12
    MOST_PROBES = 1024

# The members of steps.Op, in their order, and steps.CONSTANT.
cdef enum:
    LINE, LINES, TOKENS, LIST, UNTIL_MARK, PARAGRAPH, LOOP, COUNTED_CASES, OPEN_CASES
    CONSTANT = -1

# In place of a position.
cdef enum:
    MISFIT = -1             # The lines do not fit the steps.
    RAN_OUT = -2            # They fit up to the end of the table, and the steps want more.

# What a line's symbols say: its shape, then the sizes of its first, second and last tokens.
cdef enum:
    WIDTH, KINDS, GAP, FIRST_SIZE, SECOND_SIZE, LAST_SIZE, FEATURES

ctypedef struct LineFacts:
    int number              # In the file, from 1.
    int width               # Tokens on the line.
    int length              # Bytes of the first token.
    int values[COLUMNS]     # -1 where the token is no count.
    int tokens_before
    int changes             # Changes of shape up to and with this line.
    int next_gap            # The next line that follows a blank one.
    int next_mark           # This or the next line that may end a run.
    unsigned int digest
    unsigned char symbols[FEATURES]
    unsigned char has_words, has_count, is_mark

# A count: (product * a * b + first * a + second * b + constant) / divisor. With `power`, 2^a is
# taken for a. Each of a and b is a column of the line that an earlier step has read.
ctypedef struct CountRule:
    int form
    int product, first, second, constant, divisor, power
    int a_step, a_column, b_step, b_column

ctypedef struct Move:
    int op
    CountRule count
    int end                 # Of a loop: the step after its body.
    int width               # That every line of this step must have to supply a count; 0 for any.
    unsigned int mark       # The digest of the line that ends a run.
    int sources[SOURCES]    # Steps, or -1.

# A line that is scored, and how a layout has read it.
ctypedef struct Probe:
    int line
    int role                # The step that read it.
    int implied             # The feature that the step itself settles, or -1.
    int sources[SOURCES]    # Lines, or -1.

# A width or a length that is `factor` times a token of a source line, plus `offset`.
ctypedef struct Prediction:
    double bits
    int source, column, factor, offset

# A layout that is being built.
ctypedef struct Draft:
    int size                # Its steps so far.
    int at                  # Where they end in the first case.
    double bits
    double rank             # Its bits, and a little more if it fits the first case poorly.
    int cases, loop         # The steps that opened them, or -1.
    int visible             # A bit for each step whose line may supply counts.
