// Makes LDC print what a module declares, one fact a line, with no code generated. `of_d.rs` reads the lines.

// Each line is one string, since LDC writes every argument of a `pragma` by itself.
enum number(long value) = " " ~ value.stringof;

template shapeOf(T)
{
    static if (is(T : E[n], E, size_t n))
        enum shapeOf = is(immutable E == immutable char) ? "text" : "array";
    else static if (is(T == struct) || is(T == union))
        enum shapeOf = "record";
    else static if (is(T == char) || is(T == wchar) || is(T == dchar))
        enum shapeOf = "character";
    else static if (is(T == bool) || !__traits(isArithmetic, T))
        enum shapeOf = "other";
    else static if (__traits(isFloating, T))
        enum shapeOf = "float";
    else
        enum shapeOf = __traits(isUnsigned, T) ? "unsigned" : "signed";
}

// Follows the fact that it is about. Behind an alias, the name is another than the member's.
template printPlace(alias symbol)
{
    enum place = __traits(getLocation, symbol);
    pragma(msg, "place " ~ __traits(identifier, symbol) ~ number!(long(place[1])) ~ number!(long(place[2]))
        ~ " " ~ place[0]);
}

template printMembers(T)
{
    static foreach (field; T.tupleof)
        pragma(msg, "field " ~ __traits(identifier, field) ~ " " ~ shapeOf!(typeof(field)) ~ number!(field.sizeof)
            ~ number!(field.offsetof));
    static foreach (member; __traits(allMembers, T))
        mixin printAccessor!(T, member);
}

// A method such as `st_mtime`, which stands for a macro of C.
template printAccessor(T, string member)
{
    static if (is(typeof(__traits(getMember, T.init, member)()) Result) && __traits(isIntegral, Result))
        pragma(msg, "accessor " ~ member ~ " " ~ shapeOf!Result ~ number!(Result.sizeof));
}

template printDeclaration(alias described, string member)
{
    static if (is(__traits(getMember, described, member) T))
    {
        static if (!is(T == function) && __traits(compiles, T.sizeof))
        {
            pragma(msg, "type " ~ member ~ " " ~ shapeOf!T ~ number!(T.sizeof) ~ number!(T.alignof));
            static if (is(T == struct) || is(T == union))
            {
                mixin printPlace!T;
                mixin printMembers!T;
            }
        }
    }
    else static if (is(typeof(__traits(getMember, described, member)) == function))
    {
        static foreach (overload; __traits(getOverloads, described, member))
            static if (__traits(getLinkage, overload) == "C")
            {
                pragma(msg, "function " ~ member ~ " " ~ overload.mangleof);
                mixin printPlace!overload;
            }
    }
    else static if (__traits(compiles, { enum long value = __traits(getMember, described, member); }))
    {
        alias constant = __traits(getMember, described, member);
        pragma(msg, "constant " ~ member ~ " " ~ shapeOf!(typeof(constant)) ~ number!(constant.sizeof)
            ~ number!(cast(long) constant));
        mixin printPlace!constant;
    }
}

template describe(string name)
{
    mixin("import described = " ~ name ~ ";");
    pragma(msg, "module " ~ name);
    static foreach (member; __traits(allMembers, described))
        mixin printDeclaration!(described, member);
}
