// Lets another process describe jobs on standard input, one on each line, and answers each with a line of JSON.
#pragma once

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstring>

#include "kernel_operator.h"
#include "machine/report.h"

namespace model {

constexpr size_t UNSET = -1;
inline void* const STREAM = &device;

// What a launcher did in this job.
inline struct {
    int launches;
    int64_t cores;
} launched;

class Job {
public:
    // A line is pairs of a name and a whole number.
    bool Read()
    {
        count = 0;
        do {
            if (count == MOST || std::scanf("%63s %lld", names[count], &values[count]) != 2) {
                return false;
            }
            ++count;
        } while (std::getchar() != '\n');
        platform.ubSize = Value("ub_size");
        platform.cores = Value("cores");
        platform.l2Size = Value("l2_size");
        platform.otherReading = Value("other_reading");
        platform.onlyCore = Value("only_core");
        setenv("CPU_MODEL_ARCH", Value("other_chip") ? (IS_950 ? "2201" : "3510") : "0", 1);
        setenv("CPU_MODEL_LAUNCH_ERROR", Value("launch_fails") ? "507000" : "0", 1);
        lastError = ACL_BAD_ARGUMENT;  // of some earlier call, which must not make a launcher fail
        globalBuffers.clear();
        launched = {};

        // SIGPROF ends a job that takes too long. It counts CPU time, so a busy machine does not look like a hang.
        const itimerval limit{{}, {Value("seconds"), 0}};
        setitimer(ITIMER_PROF, &limit, nullptr);
        return true;
    }

    int64_t operator[](const char* name) const { return Value(name); }

    // A float is given as its bits.
    float Float(const char* name) const
    {
        const uint32_t bits = Value(name);
        return model::Read<float>(&bits);
    }

    // As many of these as the tiling's PlatformParam has fields for.
    template <typename PlatformParam>
    PlatformParam Chip() const
    {
        const int64_t fields[] = {Value("ub_size"), Value("cores"), Value("l2_size")};
        static_assert(sizeof(PlatformParam) <= sizeof fields, "PlatformParam has a field that the model cannot fill");
        return model::Read<PlatformParam>(fields);
    }

    // A job may replace fields of the tiling.
    [[gnu::noinline]] void Change(const char* field, int64_t& value) const { value = Value(field, "_is", value); }

    uint8_t* Operand(const char* name, GlobalBuffer::Role role) const { return Map(name, role, Value(name, "_bytes")); }

    // A buffer whose size comes from the generated code.
    uint8_t* Sized(const char* name, int64_t bytes) const
    {
        // An absurd size must not look like a machine that is short of memory.
        if (bytes < 0 || bytes > int64_t(1) << 32) {
            Fault(NOWHERE, "tiling", "the size of the %s is given as %lld bytes", name, (long long)bytes);
        }
        if (std::strcmp(name, "workspace") != 0) {
            return Map(name, GlobalBuffer::OUTPUT, bytes);
        }
        // When one core runs alone, zeros stand for what the others would have written.
        return Map(name, platform.onlyCore < 0 ? GlobalBuffer::WORKSPACE : GlobalBuffer::IN_PLACE, bytes);
    }

private:
    static constexpr int MOST = 128;

    [[gnu::noinline]] int64_t Value(const char* name, const char* suffix = "", int64_t otherwise = 0) const
    {
        const size_t length = std::strlen(name);
        for (int i = 0; i < count; ++i) {
            if (std::strncmp(names[i], name, length) == 0 && std::strcmp(names[i] + length, suffix) == 0) {
                return values[i];
            }
        }
        return otherwise;
    }

    // A buffer is the file of its name, in the working directory or in the job's numbered folder, or else zeros.
    [[gnu::noinline]] uint8_t* Map(const char* name, GlobalBuffer::Role role, int64_t bytes) const
    {
        if (bytes == 0 || Value(name, "_is_null")) {
            return nullptr;
        }
        char path[96];
        std::snprintf(path, sizeof(path), "%lld/%s", (long long)Value("folder"), name);
        const int file = open(Value("folder") ? path : name, O_RDWR);
        void* data =
            file < 0 ? MapZeros<uint8_t>(bytes) : mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (data == MAP_FAILED || (file >= 0 && (ftruncate(file, bytes) != 0 || close(file) != 0))) {
            std::perror(name);
            std::_Exit(1);
        }
        return globalBuffers.emplace_back(name, data, bytes, role).data;
    }

    char names[MOST][64];
    long long values[MOST];
    int count = 0;
};

// An answer starts a line of its own, since the code that was run may have printed too.
[[gnu::noinline]] inline void BeginAnswer(long long cores, std::initializer_list<int64_t> tiling)
{
    std::printf("\n{\"cores\": %lld, \"tiling\": [", cores);
    for (const int64_t& field : tiling) {
        std::printf(&field == tiling.begin() ? "%lld" : ", %lld", (long long)field);
    }
    std::printf("]");
}

inline void BeginLauncherAnswer(int sizeStatus, int status, size_t bytes)
{
    std::printf("\n{\"cores\": %lld, \"launches\": %d, \"size_status\": %d, \"status\": %d, \"buffer_bytes\": %zu",
                (long long)launched.cores, launched.launches, sizeStatus, status, bytes);
}

inline void EndAnswer()
{
    std::printf("}\n");
    std::fflush(stdout);
}

inline int64_t NoteLaunch(int64_t cores, int /* dynamicUb */ = 0, void* stream = nullptr)
{
    if (stream != STREAM) {
        Fault(NOWHERE, "launcher", "the kernel is not launched on the caller's stream");
    }
    ++launched.launches;
    return launched.cores = cores;
}

}  // namespace model

// Stands for kernel<<<cores, ...>>> in a launcher.
#define RUNNER_LAUNCH(kernel, ...) MODEL_LAUNCH(kernel, model::NoteLaunch(__VA_ARGS__))
