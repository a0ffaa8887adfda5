// main EXPERIMENT CORES NUMBER...: launches one experiment, for its record. rows.py says what the numbers are.
#include <string>

#include "memory.h"
#if __NPU_ARCH__ == 3510
#include "registers.h"
#endif

constexpr uint32_t MATRIX = 12288, SQUARE = 8192 * 8192;
static std::vector<uint32_t> numbers;

template <typename T>
GlobalTensor<T> Tensor(int which)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(std::next(model::globalBuffers.begin(), which)->data));
    return tensor;
}

template <typename T>
T* Pointer(LocalTensor<T> tensor)
{
    return reinterpret_cast<T*>(tensor.GetPhyAddr());
}

static void Copy() { ReadMatrix(Tensor<half>(0), MATRIX, numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]); }

static void Sum()
{
    const uint32_t chunk = numbers[0], buffers = numbers[1], bypass = numbers[2];
    std::array inputs{Tensor<half>(0), Tensor<half>(1)};
    for (GlobalTensor<half>& input : inputs) {
        input.SetL2CacheHint(bypass ? CacheMode::CACHE_MODE_DISABLE : CacheMode::CACHE_MODE_NORMAL);
    }
    Stream(inputs, Tensor<half>(2), SQUARE, chunk, buffers, [=](auto z, auto both, uint32_t count) {
#if __NPU_ARCH__ == 3510
        asc_vf_call<AddHalves>(Pointer(z), Pointer(both), Pointer(both[chunk]), count);
#else
        Add(z, both, both[chunk], count);
#endif
    });
}

#if __NPU_ARCH__ == 3510
template <auto FUNCTION, int... NUMBERS>
void Elementwise()
{
    Stream(std::array{Tensor<float>(0)}, Tensor<float>(2), SQUARE, 8192, 2, [](auto y, auto x, uint32_t count) {
        asc_vf_call<FUNCTION>(Pointer(y), Pointer(x), count, numbers[NUMBERS]...);
    });
}

template <auto FUNCTION>
void Softmax()
{
    Stream(std::array{Tensor<float>(0)}, Tensor<float>(2), SIDE * SIDE, SIDE * SIDE + SIDE, 1,  // with a row to spare
           [&](auto y, auto x, uint32_t) { asc_vf_call<FUNCTION>(Pointer(y), Pointer(x), Pointer(x[SIDE * SIDE])); });
}
#endif

int main(int count, char** words)
{
    const std::map<std::string, void (*)()> experiments{
        {"copy", Copy},
        {"add", Sum},
#if __NPU_ARCH__ == 3510
        {"gelu", Elementwise<Map<Gelu>, 0, 1>},
        {"one_loop", Elementwise<Map<GeluThenBell>, 0, 1>},
        {"two_loops", Elementwise<GeluThenBellInTwoLoops, 0>},
        {"step_by_step", Softmax<SoftmaxStepByStep>},
        {"one_row_updating", Softmax<SoftmaxFused<1, true>>},
        {"two_rows_updating", Softmax<SoftmaxFused<2, true>>},
        {"one_row", Softmax<SoftmaxFused<1, false>>},
        {"two_rows", Softmax<SoftmaxFused<2, false>>},
#endif
    };
    for (int i = 3; i < count; ++i) {
        numbers.push_back(std::atoi(words[i]));
    }
    constexpr int64_t BYTES = MATRIX * MATRIX * sizeof(half);
    for (const char* name : {"x", "y", "z"}) {
        model::globalBuffers.emplace_back(name, model::MapZeros<uint8_t>(BYTES), BYTES, model::GlobalBuffer::IN_PLACE);
    }
    model::platform.ubSize = (model::IS_950 ? 256 : 192) * 1024;  // the vendor's Add fills all of the physical UB
    model::Launch::Run(false, std::atoi(words[2]), experiments.at(words[1]));
}
