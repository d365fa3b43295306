cmake_minimum_required(VERSION 3.13)
project(peak C)

find_package(tenon 1.0 REQUIRED)
add_executable(peak peak.c)
target_link_libraries(peak PRIVATE tenon::tenon)
