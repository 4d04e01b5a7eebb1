// Uses the C library through druntime and Phobos. `system.c` says what C makes of the same things.
import core.stdc.errno : EAGAIN, errno;
import core.stdc.stdio : fclose;
import core.stdc.time : gmtime, time, time_t;
import core.stdc.wchar_ : WEOF, mbstate_t;
import core.sync.condition, core.sync.mutex, core.sync.semaphore;
import core.sys.linux.sys.inotify : IN_ACCESS;
import core.sys.posix.pthread : pthread_rwlock_t;
import core.sys.posix.stdio : tmpfile;
import core.sys.posix.sys.resource : RUSAGE_SELF, getrusage, rusage;
import core.sys.posix.sys.stat : stat, stat_t;
import core.sys.posix.sys.statvfs : statvfs_t;
import core.sys.posix.time : timespec;
import core.thread : Thread;
import std.datetime, std.file, std.socket;

extern (C) long fact_of_c(int which);
extern (C) long seconds_and_nanoseconds(const timespec* time);
extern (C) long size_and_time(const stat_t* status);

int main()
{
    long[8] facts = [time_t.sizeof, stat_t.sizeof, statvfs_t.sizeof, rusage.sizeof, pthread_rwlock_t.sizeof,
        mbstate_t.sizeof, IN_ACCESS, cast(uint) WEOF];
    foreach (which, fact; facts)
        assert(fact == fact_of_c(cast(int) which));
    auto moment = timespec(40, 2);
    assert(seconds_and_nanoseconds(&moment) == 42);

    // After 2038, where `time_t` can hold that.
    enum long seconds = time_t.sizeof == 8 ? 4_000_000_000 : 1_600_000_000;
    write("data", new ubyte[1234]);
    setTimes("data", SysTime.fromUnixTime(seconds), SysTime.fromUnixTime(seconds));
    assert(getSize("data") == 1234 && timeLastModified("data").toUnixTime!long == seconds);
    stat_t status;
    assert(stat("data", &status) == 0 && status.st_mtime == seconds && size_and_time(&status) == 1234 + seconds);
    assert(gmtime(&status.st_mtime).tm_year == (time_t.sizeof == 8 ? 196 : 120));
    assert(dirEntries(".", "data", SpanMode.shallow).front.size == 1234 && getAvailableDiskSpace(".") > 0);
    assert(fclose(tmpfile()) == 0);

    const now = Clock.currTime.toUnixTime!long;
    assert(now > 1_700_000_000 && time(null) >= now && time(null) < now + 60);
    rusage usage;
    assert(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss > 0);

    const start = MonoTime.currTime;
    Thread.sleep(20.msecs);
    assert(!new Semaphore().wait(20.msecs));
    auto condition = new Condition(new Mutex);
    synchronized (condition.mutex)
        assert(!condition.wait(20.msecs));
    auto pair = socketPair();
    auto readable = new SocketSet;
    readable.add(pair[0]);
    assert(Socket.select(readable, null, null, 20.msecs) == 0);
    pair[1].send("x");
    readable.add(pair[0]);
    assert(Socket.select(readable, null, null, 20.dur!"seconds") == 1 && readable.isSet(pair[0]));
    pair[1].setOption(SocketOptionLevel.SOCKET, SocketOption.RCVTIMEO, 20.msecs);
    char[1] received;
    assert(pair[1].receive(received) < 0 && errno == EAGAIN);
    const waited = MonoTime.currTime - start;
    assert(waited >= 90.msecs && waited < 20.dur!"seconds");
    return 42;
}
