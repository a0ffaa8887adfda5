# Stands in for CANN's find_package(ASC): the ASC language becomes C++ with the CPU model's headers.
get_filename_component(ASC_MODEL "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(ENV{ASCEND_HOME_PATH} "${ASC_MODEL}")
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

# The model is all headers, so CANN's libraries have nothing to link.
foreach(library tiling_api register platform graph_base ascendcl)
    if(NOT TARGET ${library})
        add_library(${library} INTERFACE IMPORTED GLOBAL)
    endif()
endforeach()
