/* Writes the k-NN graph of a text file of points as CSV.
 *
 *     graph POINTS [K]
 *
 * Each line of the file is one point: numbers with spaces or commas between them. */
#include <nearz/nearz.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void quit(const char *reason) {
    (void)fprintf(stderr, "graph: %s\n", reason);
    exit(EXIT_FAILURE);
}

static void *resize(void *array, size_t count, size_t size) {
    array = count <= SIZE_MAX / size ? realloc(array, count * size) : NULL;
    if (!array)
        quit("out of memory");
    return array;
}

/* Reads a line of any length into `line`, which grows as needed. Returns 0 at the end. */
static size_t read_line(FILE *file, char **line, size_t *room) {
    size_t length = 0;
    for (int c = 0; c != '\n' && (c = getc(file)) != EOF;) {
        if (length + 1 >= *room)
            *line = resize(*line, *room = 2 * *room + 256, 1);
        (*line)[length++] = (char)c;
        (*line)[length] = '\0';
    }
    return length;
}

static nearz_points read_points(FILE *file) {
    nearz_points points = {.type = NEARZ_FLOAT64};
    double *values = NULL;
    size_t used = 0;
    size_t room = 0;
    char *line = NULL;
    for (size_t line_room = 0; read_line(file, &line, &line_room);) {
        const size_t start = used;
        char *rest = line + strspn(line, " \t\r\n");
        for (char *number = NULL; *rest && rest != number; rest += strspn(rest, ", \t\r\n")) {
            if (used == room)
                values = resize(values, room = 2 * room + 1024, sizeof *values);
            number = rest;
            values[used++] = strtod(number, &rest);
        }
        if (used == start)
            continue;
        points.dims = points.count ? points.dims : used;
        if (*rest || used - start != points.dims) {
            (void)fprintf(stderr, "graph: row %zu has text or a different length\n", points.count);
            exit(EXIT_FAILURE);
        }
        points.count++;
    }
    free(line);
    if (ferror(file) || points.count == 0)
        quit("could not read any points");
    points.data = values;
    return points;
}

static void write_graph(const nearz_table *graph) {
    const double *distances = graph->distances;
    puts("query,rank,neighbor,distance");
    for (size_t slot = 0; slot < graph->rows * graph->k; slot++)
        if (distances[slot] < INFINITY) /* With k or fewer points, some slots stay empty. */
            printf("%zu,%zu,%lld,%.17g\n", slot / graph->k, slot % graph->k + 1,
                   (long long)graph->ids[slot], distances[slot]);
    if (fflush(stdout) != 0 || ferror(stdout))
        quit("could not write the graph");
}

int main(int argc, char **argv) {
    char *rest = "";
    const long k = argc == 3 ? strtol(argv[2], &rest, 10) : 5;
    if (argc < 2 || argc > 3 || *rest || k < 1 || k > NEARZ_MAX_POINTS)
        quit("usage: graph POINTS [K]");
    FILE *file = fopen(argv[1], "r");
    if (!file) {
        perror(argv[1]);
        return EXIT_FAILURE;
    }
    const nearz_points points = read_points(file);
    (void)fclose(file);

    nearz_index *index = NULL;
    if (nearz_index_build(&points, NULL, &index) != NEARZ_OK)
        quit(nearz_error_message());
    free((void *)points.data); /* The index has its own copy. */

    const nearz_table graph = {.distances = resize(NULL, points.count, k * sizeof(double)),
                               .ids = resize(NULL, points.count, k * sizeof(int64_t)),
                               .rows = points.count,
                               .k = (size_t)k,
                               .type = NEARZ_FLOAT64};
    if (nearz_graph(index, NEARZ_SELF_LEFT_OUT, 0, NULL, &graph) != NEARZ_OK)
        quit(nearz_error_message());
    write_graph(&graph);

    free(graph.distances);
    free(graph.ids);
    nearz_index_free(index);
    return EXIT_SUCCESS;
}
