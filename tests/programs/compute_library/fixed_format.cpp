// Multiplies by weights in the layout that the library asks for, and prints the kernel that it chose.
#include <cstdio>
#include <vector>

#include "arm_compute/core/CPP/CPPTypes.h"
#include "src/cpu/kernels/assembly/arm_gemm.hpp"

using namespace arm_gemm;

template <class T> static bool multiplies() {
    const int rows = 9, columns = 64, depth = 12;
    const auto left = [](int row, int k) { return (row + 2 * k) % 5; };
    const auto right = [](int k, int column) { return (3 * k + column) % 7; };
    const GemmConfig config;
    const GemmArgs args(&arm_compute::CPUInfo::get(), rows, columns, depth, 1, 1, 1, false, {}, 1, true, false, false, &config);
    WeightFormat format;
    if (!has_opt_gemm<T, T, T>(format, args)) return false;
    const auto product = gemm<T, T, T>(args);
    std::puts(product->get_config().filter.c_str());

    // The weights lie in stripes of this many columns.
    const int stripe = static_cast<int>(format) >> 8 & 0xfff;
    std::vector<T> a(rows * depth), b(depth * (columns + stripe)), c(rows * columns);
    for (int k = 0; k < depth; k++) {
        for (int row = 0; row < rows; row++) a[row * depth + k] = left(row, k);
        for (int column = 0; column < columns; column++)
            b[(column / stripe * depth + k) * stripe + column % stripe] = right(k, column);
    }
    std::vector<char> space(product->get_working_size());
    product->set_working_space(space.data());
    product->set_arrays(a.data(), depth, 0, 0, b.data(), depth * stripe, 0, c.data(), columns, 0, 0, nullptr, 0);
    product->execute({{0, product->get_window_size().get_size(0)}, {0, product->get_window_size().get_size(1)}, {0, 1}, {0, 1}, {0, 1}, {0, 1}}, {}, 0);

    for (int i = 0; i < rows * columns; i++) {
        int expected = 0;
        for (int k = 0; k < depth; k++) expected += left(i / columns, k) * right(k, i % columns);
        if (c[i] != expected) return false;
    }
    return true;
}

int main() { return multiplies<float>() && (!arm_compute::CPUInfo::get().has_fp16() || multiplies<__fp16>()) ? 42 : 1; }
