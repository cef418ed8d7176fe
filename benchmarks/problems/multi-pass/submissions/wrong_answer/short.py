word = input().split()[1][:5]
print(word.translate(str.maketrans("0123456789abcdefghij", "abcdefghij0123456789")))
