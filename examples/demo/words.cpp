// Prints the most frequent words of a file on the host.

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static std::map<std::string, int> count_words(const char *path)
{
    std::FILE *file = std::fopen(path, "r");
    if (!file)
        throw std::runtime_error(std::string("cannot open ") + path);
    std::map<std::string, int> counts;
    char word[64];
    while (std::fscanf(file, "%*[^a-z]") != EOF && std::fscanf(file, "%63[a-z]", word) == 1)
        counts[word]++;
    std::fclose(file);
    return counts;
}

int main(int argc, char **argv)
{
    try {
        auto counts = count_words(argc > 1 ? argv[1] : "");
        std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
        std::stable_sort(ranked.begin(), ranked.end(), [](auto &a, auto &b) { return a.second > b.second; });
        ranked.resize(std::min<std::size_t>(ranked.size(), 3));
        for (auto &[word, count] : ranked)
            std::cout << count << ' ' << word << '\n';
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
