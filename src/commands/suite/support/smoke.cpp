// Calls into libc++, libc++abi and the unwinder.

#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

// Without localisation there are no streams. libc++ has had two ways to say so.
#if !defined(_LIBCPP_HAS_NO_LOCALIZATION) && (!defined(_LIBCPP_HAS_LOCALIZATION) || _LIBCPP_HAS_LOCALIZATION)
#include <iostream>
#include <sstream>

static std::string pair(int first, std::size_t second)
{
    std::stringstream text;
    text << first << ' ' << second;
    return text.str();
}

static void say(const std::string &line)
{
    std::cout << line << std::endl;
}
#else
static std::string pair(int first, std::size_t second)
{
    return std::to_string(first) + ' ' + std::to_string(second);
}

static void say(const std::string &line)
{
    std::puts(line.c_str());
}
#endif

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
    const std::string text = pair(constructed["answer"], std::string(40, 'x').size());
    if (text != "42 40" || !unwinds()) {
        say("smoke: failed: " + text);
        return 1;
    }
    say("smoke: all is well");
    return 0;
}
