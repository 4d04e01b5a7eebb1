#include <iosfwd>
#include <stdexcept>
#include <system_error>

struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void refuse(const char *why);
void throw_again();
void call(void (*function)());
void print(std::ostream &to, double number);
std::error_code missing();
