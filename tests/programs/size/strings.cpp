#include <string>
#include <vector>

volatile int count = 21;

int main()
{
    std::vector<std::string> words;
    for (int place = 0; place < count; place++)
        words.push_back(std::string("word ") + char('a' + place));
    return words.back() == "word u" ? 2 * words.size() : 1;
}
