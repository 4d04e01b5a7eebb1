/* Code whose counts the tests know. `count` returns 42. */

static int both(int first, int second)
{
    return first && second;
}

static int (*volatile indirect)(int, int) = both;

int never_called(void)
{
    return 0;
}

int count(void)
{
    int sum = 39;
    for (int round = 0; round < 7; round++)
        sum += indirect(round, round % 2);
    return sum;
}
