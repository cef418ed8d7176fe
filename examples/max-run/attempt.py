"""Takes quadratic time, and forgets that a run cannot be empty."""

from itertools import accumulate

for number in range(1, int(input()) + 1):
    n = int(input())
    values = list(map(int, input().split()))
    best = max(max(accumulate(values[start:], initial=0)) for start in range(n))
    print(f"Case #{number}: {best}")
