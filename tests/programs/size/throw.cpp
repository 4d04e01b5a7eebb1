#include <stdexcept>

volatile int count = 42;

__attribute__((noinline)) static void check(int value)
{
    if (value > 1)
        throw std::runtime_error("too many");
}

int main()
{
    try {
        check(count);
    } catch (const std::exception &error) {
        return error.what()[0] == 't' ? count : 1;
    }
    return 1;
}
