// What plain and featured code both compile. Each loop becomes vector code where the flags allow it.
#include <typeinfo>

#define ADD_UP(numbers) \
    int sum = 0; \
    for (int i = 0, end = count; i < end; i++) sum += numbers[i]

extern int numbers[100], count;
constexpr int SUM = 4950;

[[gnu::noinline]] inline int add_up() { ADD_UP(numbers); return sum; }
template <class T> [[gnu::noinline]] T add_up_as() { ADD_UP(numbers); return sum; }

// Tells whose copy it is.
[[gnu::noinline]] inline int level() { return LEVEL; }

struct Base {
    int total;
    [[gnu::noinline]] Base() { ADD_UP(numbers); total = sum; }
    [[gnu::noinline]] virtual ~Base() { ADD_UP(numbers); *(volatile int *)&total = sum; }
    virtual int again() { return 0; }
};

struct Derived final : Base {
    int again() override { ADD_UP(numbers); return sum; }
};

[[gnu::noinline]] inline int &calls() { static int made; return made; }
template <class T> struct Shared { static int value; };
template <class T> int Shared<T>::value;
inline int variable;

struct Results {
    int sum, level;
    Base *object;
    int *addresses[3];
    const std::type_info *type;
};

static inline Results use_all() {
    Base *volatile object = new Derived;
    int sum = add_up() + add_up_as<long>() + object->total + object->again();
    delete object;
    return {sum, level(), new Derived, {&calls(), &Shared<char>::value, &variable}, &typeid(Derived)};
}

Results plain(), wide(), wider();
bool is_derived(Base *);
// Only wide.cpp has its definition.
template <class T> T kernel();
extern template int kernel<int>();
