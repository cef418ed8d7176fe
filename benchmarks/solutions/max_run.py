"""The largest sum of a non-empty run of numbers, for each case."""

for _ in range(int(input())):
    input()
    best, run = -(10**18), 0
    for x in map(int, input().split()):
        run = max(run + x, x)
        best = max(best, run)
    print(best)
