// Runs kernel.cl's IR on the host, with a thread for each work-item in place of AMD's intrinsics.
// `layout.h` says where the kernel's own metadata puts each hidden argument, and how wide a wavefront is.
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "layout.h"

enum { MOST_ITEMS = 128, REPORT = 64 };
// The last group of each row and column is partial.
static const uint32_t grid[4] = {23, 10, 2, 1}, whole[4] = {10, 4, 2, 1};
static const long offset[4] = {1000, 1L << 33, 7, 0};

static struct {
    uint16_t header, setup, group[3], reserved;
    uint32_t grid[3];
} packet = {0, 3, {10, 4, 2}, 0, {23, 10, 2}};
static _Alignas(16) char hidden[256];
static long out[23 * 10 * 2][REPORT];
static uint32_t group[4], size[4], items;
static pthread_barrier_t of_group, of_wave[MOST_ITEMS / WAVE];
static _Thread_local uint32_t item;

static uint32_t place(uint32_t linear, int dim) {
    return dim == 0 ? linear % size[0] : dim == 1 ? linear / size[0] % size[1] : dim == 2 ? linear / size[0] / size[1] : 0;
}

#define IDS(name, dim)                                                                                                 \
    uint32_t amdgcn_workitem_id_##name(void) { return place(item, dim); }                                              \
    uint32_t amdgcn_workgroup_id_##name(void) { return group[dim]; }
IDS(x, 0) IDS(y, 1) IDS(z, 2)
void *amdgcn_dispatch_ptr(void) { return &packet; }
void *amdgcn_implicitarg_ptr(void) { return hidden; }
uint32_t amdgcn_wavefrontsize(void) { return WAVE; }
void amdgcn_s_barrier(void) { pthread_barrier_wait(&of_group); }
void amdgcn_s_waitcnt(int counts) {}

#define READ_LANE(name, type)                                                                                          \
    type amdgcn_readlane_##name(type value, uint32_t lane) {                                                           \
        static type lanes[MOST_ITEMS];                                                                                 \
        lanes[item] = value;                                                                                           \
        pthread_barrier_wait(&of_wave[item / WAVE]);                                                                   \
        value = lanes[item / WAVE * WAVE + lane];                                                                      \
        pthread_barrier_wait(&of_wave[item / WAVE]);                                                                   \
        return value;                                                                                                  \
    }
READ_LANE(i32, uint32_t) READ_LANE(i64, uint64_t) READ_LANE(f32, float) READ_LANE(f64, double)

void report(void *out);

static void *run(void *number) {
    item = (uintptr_t)number;
    report(out);
    return 0;
}

static int own(uint32_t linear) { return linear * 7919 % 101 - 50; }
static uint32_t wave_size(uint32_t wave) { return items - wave * WAVE < WAVE ? items - wave * WAVE : WAVE; }

static int is_right(uint32_t linear) {
    long expected[REPORT] = {3}, *next = expected + 1, row = 0, sum = 0, most = LONG_MIN, least = LONG_MAX, in_wave = 0;
    for (int dim = 0; dim < 4; dim++) {
        *next++ = offset[dim] + group[dim] * whole[dim] + place(linear, dim);
        *next++ = offset[dim];
        *next++ = grid[dim];
        *next++ = (grid[dim] + whole[dim] - 1) / whole[dim];
        *next++ = size[dim];
        *next++ = whole[dim];
    }
    for (int dim = 2; dim >= 0; dim--)
        row = row * grid[dim] + group[dim] * whole[dim] + place(linear, dim);
    for (uint32_t other = 0; other < items; other++) {
        long wide = own(other) * (1L << 33);
        sum += own(other);
        most = other <= linear && own(other) > most ? own(other) : most;
        least = other < linear && wide < least ? wide : least;
        in_wave += other < linear && other / WAVE == linear / WAVE ? own(other) : 0;
    }
    long rest[] = {linear / WAVE, wave_size(linear / WAVE), (items + WAVE - 1) / WAVE, sum, most, least, in_wave,
                   own(linear / WAVE * WAVE + 1), own(size[0] + 1), items <= 70, items > 70, 0};
    memcpy(next, rest, sizeof rest);
    for (int i = 0; i < REPORT; i++)
        if (out[row][i] != expected[i])
            return !printf("work-item %ld, value %d: %ld, not %ld\n", row, i, out[row][i], expected[i]);
    return 1;
}

int main(void) {
    // What the metadata does not list is not to be read.
    memset(hidden, 0x55, sizeof hidden);
#define PUT(type, place, value) memcpy(hidden + place, &(type){value}, sizeof(type))
    for (int dim = 0; dim < 3; dim++) {
        PUT(uint64_t, hidden_global_offset_x + 8 * dim, offset[dim]);
#ifdef hidden_grid_dims
        PUT(uint16_t, hidden_grid_dims, 3);
        PUT(uint16_t, hidden_group_size_x + 2 * dim, whole[dim]);
#endif
    }
    for (group[1] = 0; group[1] < 3; group[1]++)
        for (group[0] = 0; group[0] < 3; group[0]++) {
            pthread_t threads[MOST_ITEMS];
            for (int dim = 0; dim < 4; dim++) {
                uint32_t rest = grid[dim] - group[dim] * whole[dim];
                size[dim] = rest < whole[dim] ? rest : whole[dim];
            }
            items = size[0] * size[1] * size[2];
            pthread_barrier_init(&of_group, 0, items);
            for (uint32_t wave = 0; wave * WAVE < items; wave++)
                pthread_barrier_init(&of_wave[wave], 0, wave_size(wave));
            for (uintptr_t i = 0; i < items; i++)
                pthread_create(&threads[i], 0, run, (void *)i);
            for (uint32_t i = 0; i < items; i++)
                pthread_join(threads[i], 0);
            for (uint32_t i = 0; i < items; i++)
                if (!is_right(i))
                    return 1;
        }
    return 42;
}
