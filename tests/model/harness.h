// Small kernels for the model. FAULT(name, "rule") must be reported under that rule, and FACT(name) must run clean.
#pragma once

#include <map>
#include <string>

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t N = 1024;  // floats in x, in y and in the workspace; x[i] is i
inline float xData[N], yData[N], workspaceData[N];

struct Options {
    int cores = 1;
    bool mix = false;
    bool otherReading = false;
    bool mustFillY = false;
};

struct Kernel {
    Kernel()
    {
        x.SetGlobalBuffer(xData);
        y.SetGlobalBuffer(yData);
        workspace.SetGlobalBuffer(workspaceData);
        pipe.InitBuffer(in, 2, N * sizeof(float));
        pipe.InitBuffer(out, 2, N * sizeof(float));
    }

    LocalTensor<float> Load(uint32_t count = N)
    {
        LocalTensor<float> tensor = in.AllocTensor<float>();
        DataCopyPad(tensor, x, {1, count * 4, 0, 0, 0}, {});
        in.EnQue(tensor);
        return in.DeQue<float>();
    }

    void Save(LocalTensor<float> tensor, uint32_t count, GlobalTensor<float> to)
    {
        out.EnQue(tensor);
        tensor = out.DeQue<float>();
        DataCopyPad(to, tensor, {1, count * 4, 0, 0, 0});
        out.FreeTensor(tensor);
    }

    // Loads `loaded` floats of x, runs `step(result, x)`, and saves `saved` floats.
    template <typename Step>
    void Through(uint32_t loaded, uint32_t saved, Step step)
    {
        LocalTensor<float> from = Load(loaded), to = out.AllocTensor<float>();
        step(to, from);
        in.FreeTensor(from);
        Save(to, saved, y);
    }

    // Copies 8 floats of x straight to `to`.
    void Write(GlobalTensor<float> to)
    {
        LocalTensor<float> tensor = Load(8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(to, tensor, 8);
        in.FreeTensor(tensor);
    }

    void Read(GlobalTensor<float> from)
    {
        LocalTensor<float> tensor = in.AllocTensor<float>();
        DataCopy(tensor, from, 8);
        in.FreeTensor(tensor);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    GlobalTensor<float> x, y, workspace;
};

inline std::map<std::string, std::pair<Options, void (*)()>> cases;

#define FAULT(name, rule, ...)                                                                    \
    struct name : Kernel {                                                                        \
        void Run();                                                                               \
    };                                                                                            \
    const bool name##Known = (cases[#name] = {Options{__VA_ARGS__}, [] { name().Run(); }}, true); \
    void name::Run()
#define FACT(name, ...) FAULT(name, "", __VA_ARGS__)
#define EXPECT(condition) ((condition) ? void() : model::Fault(model::Where(), "expectation", "%s", #condition))

int main(int, char** argv)
{
    using model::GlobalBuffer;
    const auto [options, kernel] = cases.at(argv[1]);
    for (uint32_t i = 0; i < N; ++i) {
        xData[i] = i;
    }
    model::platform.otherReading = options.otherReading;
    model::globalBuffers.emplace_back("x", xData, sizeof xData, GlobalBuffer::INPUT);
    model::globalBuffers.emplace_back("y", yData, sizeof yData,
                                      options.mustFillY ? GlobalBuffer::OUTPUT : GlobalBuffer::WORKSPACE);
    model::globalBuffers.emplace_back("workspace", workspaceData, sizeof workspaceData, GlobalBuffer::WORKSPACE);
    model::Launch::Run(options.mix, options.cores, kernel);
}
