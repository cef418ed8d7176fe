low, high = 1, 1000
while (reply := input(f"{(guess := (low + high) // 2)}\n")) != "right":
    low, high = (guess + 1, high) if reply == "higher" else (low, guess - 1)
