for guess in range(31):
    print(guess, flush=True)
    input()
