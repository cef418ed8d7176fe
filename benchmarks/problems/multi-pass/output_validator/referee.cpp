// The first pass spells a number in letters, and the second must read the number from them.
#include <fstream>
#include <iostream>
#include <string>
int main(int, char **argv) {
    std::string task, answer, said;
    std::ifstream(argv[1]) >> task;
    std::ifstream(argv[2]) >> answer;
    std::cin >> said;
    if (task == "decode") return said == answer ? 42 : 43;
    if (said.empty() || said.find_first_not_of("abcdefghij") != std::string::npos) return 43;
    std::ofstream(std::string(argv[3]) + "/nextpass.in") << "decode " << said << '\n';
    return 42;
}
