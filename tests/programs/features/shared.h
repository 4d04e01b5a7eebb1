// What stays single, or runs on any core, whichever file the linker takes it from.
#define ADD_UP() \
    int sum = 0; \
    for (int i = 0, end = count; i < end; i++) sum += numbers[i]; \
    return sum

extern int numbers[100], count;
template <int> [[gnu::noinline]] int add_up() { ADD_UP(); }

inline int initialised = add_up<1>();
template <class T> struct Holder { static int value; };
template <class T> int Holder<T>::value = add_up<2>();
inline thread_local int of_thread = add_up<3>();
inline int (*pointer)() = add_up<4>;

struct Constant { virtual int run() { ADD_UP(); } };
[[gnu::noinline]] inline Constant *constant() { static Constant object; return &object; }
struct Constructed { Constructed() { count += !count; } virtual int run() { ADD_UP(); } };
inline Constructed constructed;

// The featured file has its vtable, and the instantiations.
struct Keyed { virtual void key(); virtual int run() { ADD_UP(); } };
template <class T> struct Instantiated { [[gnu::noinline]] T run() { ADD_UP(); } };
extern template struct Instantiated<int>;
extern template int add_up<7>();


template <class T> static int run(T *volatile object) { return object->run(); }
static inline int use_all() {
    Keyed keyed;
    return initialised + Holder<int>::value + of_thread + pointer() + run(constant()) + run(&constructed) + run(&keyed) +
           Instantiated<int>().run() + add_up<7>();
}
int plain(), wide();
