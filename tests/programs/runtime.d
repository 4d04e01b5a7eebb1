// Uses threads, thread-locals, the collector, exceptions and fibers.
import core.memory : GC;
import core.thread : Fiber, Thread;
import std.conv : to;
import std.stdio : writefln, writeln;

int own = 7;
int[] kept;

int main()
{
    shared int[4] seen;
    Thread start(int number)
    {
        return new Thread({
            kept = new int[1000];
            kept[] = number;
            // Only a thread-local points to it now.
            foreach (round; 0 .. 200)
                (new int[1000])[] = -1;
            GC.collect();
            own += kept[999];
            seen[number] = own;
        }).start();
    }

    foreach (thread; [start(0), start(1), start(2), start(3)])
        thread.join();
    writeln("threads ", seen, " ", own);

    try
    {
        scope (exit)
            writeln("unwound");
        "x".to!int;
    }
    catch (Exception)
        writeln("caught");

    auto fiber = new Fiber({ writefln("fiber %.2f", 1.5 * own); Fiber.yield(); });
    fiber.call();
    return 42;
}
