// For each line "a1 r a0 dtypeCode ubSize cores" of input, prints the microseconds of CPU time that a tiling takes.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "softmax_v2_tiling.h"

int main()
{
    constexpr int BATCHES = 10, CALLS = 200;
    long long a1, r, a0, dtypeCode, ubSize, cores;
    while (std::scanf("%lld %lld %lld %lld %lld %lld", &a1, &r, &a0, &dtypeCode, &ubSize, &cores) == 6) {
        double best = 1e300;
        for (int batch = 0; batch < BATCHES; ++batch) {
            const std::clock_t start = std::clock();
            for (int call = 0; call < CALLS; ++call) {
                TILING_STRUCT tiling{};
                softmax_tiling::TILING_FUNCTION({a1, r, a0, dtypeCode}, {ubSize, cores}, tiling);
                asm volatile("" : : "r"(&tiling) : "memory");  // so that every call is made
            }
            best = std::min(best, 1e6 * (std::clock() - start) / CLOCKS_PER_SEC / CALLS);
        }
        std::printf("%f\n", best);
    }
}
