// A program and each of its DLLs have their own libc++abi, and one may catch what another threw. So all of them keep a
// thread's exceptions in one slot, whose number they find in memory that is named after the process.
#include "cxa_exception.h"

#include <stdlib.h>
#include <windows.h>

namespace __cxxabiv1 {
namespace {
LONG own_slot_plus_one;

template <class T> T or_abort(T value) {
    if (!value)
        abort();
    return value;
}

LONG shared_slot_plus_one() {
    // The view and its handle stay open, so that the number outlives the module that made it.
    char name[48] = "Local\\libc++abi-exceptions-";
    _ultoa(GetCurrentProcessId(), name + lstrlenA(name), 10);
    HANDLE memory = or_abort(CreateFileMappingA(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, sizeof(LONG), name));
    auto shared = static_cast<LONG *>(or_abort(MapViewOfFile(memory, FILE_MAP_WRITE, 0, 0, sizeof(LONG))));
    if (!__atomic_load_n(shared, __ATOMIC_ACQUIRE)) {
        // A thread's block is freed by a function of the system's, since ours may be unloaded by then.
        auto release = or_abort(GetProcAddress(GetModuleHandleA("kernel32"), "LocalFree"));
        LONG slot_plus_one = or_abort(FlsAlloc(reinterpret_cast<PFLS_CALLBACK_FUNCTION>((void *)release)) + 1);
        if (InterlockedCompareExchange(shared, slot_plus_one, 0))
            FlsFree(slot_plus_one - 1);
    }
    return __atomic_load_n(shared, __ATOMIC_ACQUIRE);
}
} // namespace

extern "C" __cxa_eh_globals *__cxa_get_globals() {
    // A `catch` may still want the error of the call that led to the `throw`.
    DWORD last_error = GetLastError();
    if (!__atomic_load_n(&own_slot_plus_one, __ATOMIC_ACQUIRE))
        __atomic_store_n(&own_slot_plus_one, shared_slot_plus_one(), __ATOMIC_RELEASE);
    DWORD slot = __atomic_load_n(&own_slot_plus_one, __ATOMIC_RELAXED) - 1;
    void *globals = FlsGetValue(slot);
    if (!globals)
        or_abort(FlsSetValue(slot, globals = or_abort(LocalAlloc(LPTR, sizeof(__cxa_eh_globals)))));
    SetLastError(last_error);
    return static_cast<__cxa_eh_globals *>(globals);
}

extern "C" __cxa_eh_globals *__cxa_get_globals_fast() { return __cxa_get_globals(); }
} // namespace __cxxabiv1
