"""generate.py SEED [LONGEST]: 200 cases, of which the 150th has LONGEST numbers."""

import random
import sys

random.seed(int(sys.argv[1]))
longest = int(sys.argv[2]) if sys.argv[2:] else 12
print(200)
for number in range(1, 201):
    n = longest if number == 150 else random.randint(6, 12)
    print(n)
    print(*(random.randint(-9, 9) for _ in range(n)))
