// Each work-item reports what the built-ins tell it, in the order in which wavefronts.c expects it.
kernel void report(global long *out) {
    uint linear = get_local_linear_id();
    int own = linear * 7919 % 101 - 50;
    out += 64 * get_global_linear_id();
    *out++ = get_work_dim();
    for (uint dim = 0; dim < 4; dim++) {
        *out++ = get_global_id(dim);
        *out++ = get_global_offset(dim);
        *out++ = get_global_size(dim);
        *out++ = get_num_groups(dim);
        *out++ = get_local_size(dim);
        *out++ = get_enqueued_local_size(dim);
    }
    *out++ = get_sub_group_id();
    *out++ = get_sub_group_size();
    *out++ = get_num_sub_groups();
    *out++ = work_group_reduce_add(own);
    *out++ = work_group_scan_inclusive_max((double)own);
    *out++ = work_group_scan_exclusive_min((long)own << 33);
    *out++ = sub_group_scan_exclusive_add((float)own);
    *out++ = sub_group_broadcast((long)own, 1);
    *out++ = work_group_broadcast((float)own, 1, 1);
    *out++ = work_group_all(linear < 70);
    *out++ = work_group_any(linear == 70);

    barrier(0);
    // The number of the first line that is wrong, if any is.
#define EXPECT(call, value) wrong = wrong || call == value ? wrong : __LINE__
    volatile uint a = 0x12345678, b = 0x9a00def0;
    int wrong = 0;
    // Clang 19 declares these only in `opencl-c.h`.
#if __clang_major__ > 19
    EXPECT(amd_bitalign(a, b, 44u), 0x6789a00d);
    EXPECT(amd_bytealign((uint4)a, (uint4)b, (uint4)(0, 1, 2, 7)).w, 0x3456789a);
    EXPECT(amd_lerp(a, 0x01010101u, 0x00010001u), 0x091b2b3d);
    EXPECT(amd_sad(a, b, 1u), 1 + 0x88 + 0x34 + 0x88 + 0x78);
    EXPECT(amd_msad(a, b, 1u), 1 + 0x88 + 0x88 + 0x78);
    EXPECT(amd_sadhi(a, b, 1u), 0x01bc0001);
    EXPECT(amd_sadw(a, b, 0u), 0x87cc + 0x8878);
    EXPECT(amd_qsad((ulong)a, 0u, 1ul), 0x00120046009c0115);
    EXPECT(amd_bfe((int)b, 12u, 4u), -3);
    EXPECT(amd_bfe(b, 28u, 9u), 9);
    EXPECT(amd_bfm(a & 15, 36u), 0xff0);
    EXPECT(amd_median3((int)b, (int)a, 5), 5);
    EXPECT(amd_pack((float4)(1, 2, 3, amd_unpack3(a))), 0x12030201);
#endif
    volatile double huge = 1.49e200;
    EXPECT(pow(10.01, -huge), 0);
    EXPECT(pow(10.01, huge), INFINITY);
    EXPECT(powr(0.3, huge), 0);
    EXPECT(tgamma(-50.5f - (a & 1)), 0);
    *out = wrong;
}
