// Answers up to 31 guesses of the number in the input file.
#include <cstdio>
int main(int, char **argv) {
    long secret, guess;
    char more;
    if (std::fscanf(std::fopen(argv[1], "r"), "%ld", &secret) != 1) return 1;
    for (int asked = 0; asked < 31 && std::scanf("%ld", &guess) == 1; asked++) {
        std::puts(guess < secret ? "higher" : guess > secret ? "lower" : "correct");
        std::fflush(stdout);
        if (guess == secret) return std::scanf(" %c", &more) == EOF ? 42 : 43;
    }
    return 43;
}
