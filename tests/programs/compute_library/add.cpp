// Adds two tensors of each type, and prints the kernel that the library chose.
#include <cstdio>

#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/runtime/Tensor.h"
#include "src/cpu/kernels/CpuAddKernel.h"

using namespace arm_compute;

template <class T> static bool adds(DataType type) {
    const int count = 101;
    Tensor a, b, sum;
    for (Tensor *tensor : {&a, &b, &sum}) {
        tensor->allocator()->init(TensorInfo(TensorShape(count), 1, type));
        tensor->allocator()->allocate();
    }
    cpu::kernels::CpuAddKernel kernel;
    if (!kernel.validate(a.info(), b.info(), sum.info(), ConvertPolicy::WRAP)) return std::puts("none") >= 0;
    kernel.configure(a.info(), b.info(), sum.info(), ConvertPolicy::WRAP);
    std::puts(kernel.name());

    const auto at = [](Tensor &tensor, int i) -> T & { return reinterpret_cast<T *>(tensor.buffer())[i]; };
    for (int i = 0; i < count; i++) {
        at(a, i) = i;
        at(b, i) = i * 0.5f;
    }
    ITensorPack tensors{{ACL_SRC_0, &a}, {ACL_SRC_1, &b}, {ACL_DST, &sum}};
    kernel.run_op(tensors, kernel.window(), ThreadInfo{});
    for (int i = 0; i < count; i++)
        if (at(sum, i) != i * 1.5f) return false;
    return true;
}

int main() { return adds<float>(DataType::F32) && adds<__fp16>(DataType::F16) ? 42 : 1; }
