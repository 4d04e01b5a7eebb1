#include <iostream>

volatile int count = 7;

int main()
{
    std::cout << count << " of nine" << std::endl;
    return 42;
}
