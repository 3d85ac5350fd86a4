/* A user of the installed library, in the part of C that is also C++. */
#include <nearz/nearz.h>

#include <string.h>

int main(void) {
    const float line[] = {0, 2, 7};
    const nearz_points points = {line, 3, 1, NEARZ_FLOAT32};
    const nearz_build_options options = nearz_build_defaults();
    float distances[3];
    int64_t ids[3];
    const nearz_table table = {distances, ids, 3, 1, NEARZ_FLOAT32};
    nearz_index *index = NULL;
    const int failed = nearz_index_build(&points, &options, &index) ||
                       nearz_graph(index, NEARZ_SELF_LEFT_OUT, 0, NULL, &table) || ids[2] != 1 ||
                       distances[2] != 5 || strcmp(nearz_version(), NEARZ_VERSION) != 0;
    nearz_index_free(index);
    return failed;
}
