"""The model's ACL runtime, as a user's host program calls it."""

from support import succeed

from codegen import model

PROGRAM = """
#include <cassert>
#include "acl/acl.h"

int main()
{
    uint32_t devices = 0;
    int32_t id = -1;
    void *first, *second, *pinned;
    assert(aclrtGetDeviceCount(&devices) == ACL_SUCCESS && devices == 1);
    assert(aclrtSetDevice(1) != ACL_SUCCESS);
    assert(aclrtMallocHost(&pinned, 8) != ACL_SUCCESS);  // no device is selected
    assert(aclrtSetDevice(0) == ACL_SUCCESS && aclrtResetDevice(1) != ACL_SUCCESS);
    assert(aclrtGetDevice(&id) == ACL_SUCCESS && id == 0);
    assert(aclrtMallocHost(&pinned, 8) == ACL_SUCCESS);
    aclrtMalloc(&first, 8, ACL_MEM_MALLOC_NORMAL_ONLY);
    aclrtMalloc(&second, 8, ACL_MEM_MALLOC_HUGE_ONLY);
    const uint8_t* host = static_cast<uint8_t*>(pinned);

    assert(aclrtMemset(first, 8, 7, 8) == ACL_SUCCESS && aclrtMemset(pinned, 8, 1, 8) == ACL_SUCCESS);
    assert(aclrtMemset(first, 9, 7, 9) != ACL_SUCCESS);
    assert(aclrtMemcpy(second, 8, pinned, 8, ACL_MEMCPY_DEVICE_TO_DEVICE) != ACL_SUCCESS);
    assert(aclrtMemcpy(second, 8, first, 8, ACL_MEMCPY_HOST_TO_DEVICE) != ACL_SUCCESS);
    assert(aclrtMemcpy(second, 8, first, 8, ACL_MEMCPY_DEVICE_TO_DEVICE) == ACL_SUCCESS);

    assert(aclrtMemsetAsync(second, 8, 9, 4, nullptr) == ACL_SUCCESS);
    assert(aclrtMemcpyAsync(pinned, 8, second, 8, ACL_MEMCPY_DEVICE_TO_HOST, nullptr) == ACL_SUCCESS);
    assert(host[0] == 1 && aclrtFreeHost(pinned) != ACL_SUCCESS);  // the copy has not been waited for
    assert(aclrtSynchronizeDevice() == ACL_SUCCESS && host[0] == 9 && host[7] == 7);
    assert(aclrtFreeHost(first) != ACL_SUCCESS && aclrtFree(pinned) != ACL_SUCCESS);
    assert(aclrtFreeHost(pinned) == ACL_SUCCESS);
}
"""


def test_host_memory_fills_and_copies_in_a_stream(tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    succeed("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{model.INCLUDE}", "main.cpp", cwd=tmp_path)
    succeed(tmp_path / "a.out")
