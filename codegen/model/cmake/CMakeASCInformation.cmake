set(CMAKE_INCLUDE_FLAG_ASC -I)
set(CMAKE_SHARED_LIBRARY_RUNTIME_ASC_FLAG -Wl,-rpath,)
set(CMAKE_SHARED_LIBRARY_RUNTIME_ASC_FLAG_SEP :)
set(CMAKE_EXECUTABLE_RUNTIME_ASC_FLAG -Wl,-rpath,)
set(CMAKE_EXECUTABLE_RUNTIME_ASC_FLAG_SEP :)
set(CMAKE_SHARED_LIBRARY_SONAME_ASC_FLAG -Wl,-soname,)
set(CMAKE_ASC_COMPILE_OBJECT
    "sh \"${CMAKE_CURRENT_LIST_DIR}/compile.sh\" <SOURCE> <CMAKE_ASC_COMPILER> \
\"@${CMAKE_CURRENT_LIST_DIR}/../flags.txt\" <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT>")
# CANN keeps the device in a library of its own. Here each library has a copy, which -Bsymbolic must leave shared.
set(CMAKE_ASC_CREATE_SHARED_LIBRARY
    "<CMAKE_ASC_COMPILER> -shared <SONAME_FLAG><TARGET_SONAME> <LINK_FLAGS> -o <TARGET> <OBJECTS> <LINK_LIBRARIES> \
-Wl,--export-dynamic-symbol=_ZN5model6deviceE,--export-dynamic-symbol=_ZN5model9lastErrorE")
set(CMAKE_ASC_LINK_EXECUTABLE "<CMAKE_ASC_COMPILER> <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")

# As with CANN, ASCFLAGS adds flags. Otherwise the optimisation level is the model's own, in flags.txt.
set(CMAKE_ASC_FLAGS "$ENV{ASCFLAGS}" CACHE STRING "Flags for ASC in every build")
set(CMAKE_ASC_FLAGS_DEBUG -g CACHE STRING "Flags for ASC in Debug builds")
set(CMAKE_ASC_FLAGS_RELEASE -DNDEBUG CACHE STRING "Flags for ASC in Release builds")

# An edit to a header rebuilds what includes it.
set(CMAKE_DEPFILE_FLAGS_ASC "-MD -MT <DEP_TARGET> -MF <DEP_FILE>")
set(CMAKE_ASC_DEPFILE_FORMAT gcc)
set(CMAKE_ASC_DEPENDS_USE_COMPILER TRUE)
set(CMAKE_ASC_INFORMATION_LOADED 1)
