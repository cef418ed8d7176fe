import re
from collections import Counter


def solve(case: str) -> str:
    """`case` is the text of one case, without the final `0 0`."""
    header, _, text = case.lstrip().partition("\n")
    wanted = int(header.split()[1])
    counts = Counter(re.findall(r"[a-z]+", text.lower()))
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return "\n".join(f"{word} {counts[word]}" for word in ranked[:wanted])
