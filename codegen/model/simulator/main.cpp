// simulator RECORD SPANS NAME=VALUE...: replays the file RECORD on a chip with these constants, and prints the result
// as JSON. That includes the timeline of each pipe, up to SPANS steps of it.
// simulator --copy READ,WRITTEN NAME=VALUE...: prints the microseconds that a plain copy of that many bytes takes.
#include <cstdlib>
#include <cstring>

#include "copy.h"
#include "replay.h"

using namespace simulator;

static model::Record Load(const char* path)
{
    model::Record record;
    std::FILE* file = std::fopen(path, "rb");
    record.Transfer([&](void* data, size_t bytes) {
        if (file == nullptr || std::fread(data, 1, bytes, file) != bytes) {
            std::perror(path);
            std::exit(1);
        }
    });
    return record;
}

static void PrintBusy(const Replay& replay)
{
    constexpr const char* NAMES[PIPES] = {"scalar", "vector", "copy_in", "copy_out"};
    std::printf("\"busy\": {\"launch\": %.9g, \"memory\": %.9g, \"l2\": %.9g, \"sync_all\": %.9g", replay.launch,
                replay.memory.memory.busy, replay.memory.l2.busy, replay.synchronising);
    for (int pipe = 0; pipe < PIPES; ++pipe) {
        double most = 0;
        for (const Core& core : replay.cores) {
            most = std::max(most, core.pipes[pipe].busy);
        }
        std::printf(", \"%s\": %.9g", NAMES[pipe], most);
    }
    std::printf("}");
}

// Each as [name, calls on all cores, microseconds a call].
static void PrintFunctions(const model::Record& record, const Replay& replay)
{
    std::vector<long long> calls(record.functions.size());
    for (const auto& steps : record.cores) {
        for (const Step& step : steps) {
            if (step.kind == Step::FUNCTION) {
                ++calls[step.function];
            }
        }
    }
    std::printf("\"functions\": [");
    for (size_t i = 0; i < calls.size(); ++i) {
        std::string name(record.functionNames[i].begin(), record.functionNames[i].end());
        std::replace_if(name.begin(), name.end(), [](char c) { return c == '"' || c == '\\'; }, ' ');
        std::printf("%s[\"%s\", %lld, %.9g]", i == 0 ? "" : ", ", name.c_str(), calls[i],
                    replay.functionCycles[i] * replay.cycle);
    }
    std::printf("]");
}

// Each as [core, pipe, kind, start, end, detail]. The detail is a count of bytes or instructions, or a function.
static void PrintSpans(const Replay& replay, size_t most)
{
    const char* separator = "";
    std::printf("\"spans\": [");
    for (const Core& core : replay.cores) {
        for (const Pipe& pipe : core.pipes) {
            for (size_t i = 0; i < std::min(most, pipe.spans.size()); ++i, separator = ", ") {
                const auto& [step, start, end] = pipe.spans[i];
                const long long detail = step->kind == Step::COPY           ? step->copy.runs * step->copy.runBytes
                                         : step->kind == Step::FUNCTION     ? step->function
                                         : step->kind == Step::INSTRUCTIONS ? step->instructions.count
                                                                            : 0;
                std::printf("%s[%d, %d, %d, %.9g, %.9g, %lld]", separator, int(&core - replay.cores.data()), step->pipe,
                            step->kind, start, end, detail);
            }
        }
    }
    std::printf("]");
}

int main(int count, char** words)
{
    for (int i = 3; i < count; ++i) {
        char* equals = std::strchr(words[i], '=');
        constants[{words[i], equals}] = std::atof(equals + 1);
    }
    if (std::strcmp(words[1], "--copy") == 0) {
        char* comma = nullptr;
        const int64_t read = std::strtoll(words[2], &comma, 10);
        std::printf("%.9g\n", CopyTime(read, std::atoll(comma + 1)));
        return 0;
    }
    const model::Record record = Load(words[1]);
    const Replay replay(record);
    if (!replay.Complete()) {
        std::fputs("a call of the model issued an instruction without recording it\n", stderr);
        return 1;
    }
    std::printf("{\"cores\": %zu, \"end\": %.9g, \"read\": %lld, \"written\": %lld, ", replay.cores.size(),
                replay.End(), (long long)replay.memory.bytesRead, (long long)replay.memory.bytesWritten);
    PrintBusy(replay);
    std::printf(", ");
    PrintFunctions(record, replay);
    std::printf(", ");
    PrintSpans(replay, std::atoi(words[2]));
    std::printf("}\n");
}
