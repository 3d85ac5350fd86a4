add_executable(graph graph.c)
target_link_libraries(graph PRIVATE nearz::nearz)
