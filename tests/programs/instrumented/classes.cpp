// Uses objects through each kind of base, and then one as a class that it is not.
struct Base { virtual ~Base() {} int value = 10; };
struct Left : virtual Base { int left = 11; };
struct Right : virtual Base { int right = 21; };
struct Both : Left, Right {};
struct Last : Both {};
struct Other : Left { int other = 0; };

int main()
{
    static Last last;
    Base *volatile base = &last;
    Left *volatile left = &last;
    Right *volatile right = &last;
    Other *volatile wrong = static_cast<Other *>(left);
    return base->value + left->left + right->right + !wrong;
}
