guess = 1
while input(f"{guess}\n") != "right":
    guess += 1
