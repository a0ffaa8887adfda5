// Runs a softmax on the CPU model, and compares it with double precision.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"

#define REQUIRE(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))

template <typename T>
struct OnDevice {
    explicit OnDevice(const std::vector<T>& values) : count(values.size())
    {
        REQUIRE(aclrtSetDevice(0) == ACL_SUCCESS);
        REQUIRE(aclrtMalloc(&pointer, count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS);
        aclrtMemcpy(pointer, count * sizeof(T), values.data(), count * sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    ~OnDevice() { aclrtFree(pointer); }
    uint8_t* Bytes() const { return static_cast<uint8_t*>(pointer); }

    std::vector<T> Values() const
    {
        std::vector<T> values(count);
        aclrtSynchronizeStream(nullptr);
        aclrtMemcpy(values.data(), count * sizeof(T), pointer, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
        return values;
    }

    size_t count;
    void* pointer = nullptr;
};

template <typename T, typename Launch>
void CheckSoftmax(int64_t a1, int64_t r, int64_t a0, Launch launch)
{
    std::vector<T> x(a1 * r * a0);
    for (size_t at = 0; at < x.size(); ++at) {
        x[at] = T(2 * std::sin(float(at)));
    }
    const OnDevice<T> in(x), out(x);
    launch(in.Bytes(), out.Bytes());
    const std::vector<T> y = out.Values();
    for (int64_t slice = 0; slice < a1 * a0; ++slice) {
        const int64_t first = slice / a0 * r * a0 + slice % a0;
        double sum = 0;
        for (int64_t step = 0; step < r; ++step) {
            sum += std::exp(double(float(x[first + step * a0])));
        }
        for (int64_t step = 0; step < r; ++step) {
            const double want = std::exp(double(float(x[first + step * a0]))) / sum;
            REQUIRE(std::fabs(float(y[first + step * a0]) - want) <= want * (sizeof(T) == 4 ? 2e-5 : 1e-3));
        }
    }
}
