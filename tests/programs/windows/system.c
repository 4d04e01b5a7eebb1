// The C runtime, winpthreads and a library whose import library is made on demand.
#include <winsock2.h>

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(claim) ((claim) ? (void)0 : (printf("line %d: %s\n", __LINE__, #claim), exit(1)))

static _Thread_local int own = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int total, is_constructed;
static jmp_buf place;

__attribute__((constructor)) static void construct(void) { is_constructed = 1; }

static void *count(void *unused) {
    for (int round = 0; round < 1000; round++) {
        pthread_mutex_lock(&lock);
        total += own;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static int with_large_frame(int place) {
    volatile char large[100000];
    large[place] = 7;
    return large[place];
}

int main(void) {
    pthread_t threads[4];
    own = 2;
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, count, NULL) == 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    CHECK(total == 4000 && is_constructed && with_large_frame(3) == 7);

    volatile __int128 wide = (__int128)1 << 100;
    volatile long double two = 2;
    CHECK(wide / 3 * 3 + 1 == wide && powl(two, 10) == 1024 && strtold("1.5", NULL) == 1.5L);

    struct timespec now;
    WSADATA sockets;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0 && WSAStartup(MAKEWORD(2, 2), &sockets) == 0);
    if (!setjmp(place)) longjmp(place, 1);
    puts("done");
    return 42;
}
