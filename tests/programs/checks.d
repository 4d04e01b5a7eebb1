// Fails the check that `-d-version` names, with `-betterC`.
extern (C) void fail_in_c();

enum Colour { red, green }

extern (C) int main(int count, char** words)
{
    // Thread-local, as every static variable of D is.
    static int two = 2;
    int[4] some = [1, 2, 39, 4], others;
    version (Assert) assert(two == 99, "bad count");
    version (Unreachable) if (two) assert(0, "not here");
    version (Index) others[two + 2] = 1;
    version (Slice) others[0] = some[1 .. two + 3][0];
    version (Switch) final switch (cast(Colour) two) { case Colour.red, Colour.green: break; }
    version (Copy) others[0 .. two] = some[0 .. two + 1];
    version (InC) if (two) fail_in_c();
    assert(two == 2);
    others[0 .. two + 1] = some[0 .. two + 1];
    return others[0] + others[1] + others[2] + others[3];
}
