"""Prints a valid input file, given a seed and a size."""

import random
import sys

CASES = 10

seed, size = map(int, sys.argv[1:])
rng = random.Random(seed)
print(CASES)
for _ in range(CASES):
    n = rng.randint(1, size)
    m = rng.randint(0, 3 * (n - 1))
    print(n, m)
    print(*(rng.randint(1, 3) for _ in range(n)))
    for _ in range(m):
        print(*sorted(rng.sample(range(1, n + 1), 2)))
