#include <cstdio>
int main() {
    char task[16], word[32];
    if (std::scanf("%15s %31s", task, word) != 2) return 1;
    for (char *at = word; *at; at++) *at += task[0] == 'e' ? 'a' - '0' : '0' - 'a';
    std::puts(word);
}
