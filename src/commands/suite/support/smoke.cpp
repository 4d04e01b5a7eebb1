// Calls into libc++, libc++abi and the unwinder.

#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

static std::map<std::string, int> constructed{{"answer", 42}};

static bool unwinds()
{
#ifdef __cpp_exceptions
    try {
        return constructed.at("question") < 0;
    } catch (const std::out_of_range &) {
    }
#endif
    return true;
}

int main()
{
    std::stringstream text;
    text << constructed["answer"] << ' ' << std::string(40, 'x').size();
    if (text.str() != "42 40" || !unwinds()) {
        std::cout << "smoke: failed: " << text.str() << std::endl;
        return 1;
    }
    std::cout << "smoke: all is well" << std::endl;
    return 0;
}
