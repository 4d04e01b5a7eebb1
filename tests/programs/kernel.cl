// Uses maths, work-item and barrier built-ins.
kernel void wave(global float *out, local float *tile) {
    size_t i = get_local_id(0);
    tile[i] = sin(out[get_global_id(0)]) + pow(2.0f, (float)i);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sqrt(tile[get_local_size(0) - 1 - i]);
}
