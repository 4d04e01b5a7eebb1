extern int at_start, by_pointer, (*registered)();
extern "C" int c_plain(void), c_wide(void);
int plain(), wide();
int numbers[100] = {1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}, count = 100;

int main(int argc, char **) {
    if (plain() != 9 * 7 || at_start != 7 || by_pointer != 7 || c_plain() != 3 * 7) return 1;
    return argc == 1 || (wide() == 9 * 7 && registered() == 7 && c_wide() == 3 * 7) ? 42 : 2;
}
