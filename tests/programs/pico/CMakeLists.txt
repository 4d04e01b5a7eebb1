# For scripts/check-projects.sh: a pico-sdk project as its users write one.
cmake_minimum_required(VERSION 3.21)
include(${PICO_SDK_PATH}/pico_sdk_init.cmake)
project(pico C CXX ASM)
set(PICO_CXX_ENABLE_EXCEPTIONS 1)
set(PICO_CXX_ENABLE_RTTI 1)
pico_sdk_init()

add_executable(c main.c)
target_link_libraries(c pico_stdlib pico_multicore pico_atomic)
pico_add_extra_outputs(c)

add_executable(cxx main.cpp)
target_link_libraries(cxx pico_stdlib)
pico_add_extra_outputs(cxx)
