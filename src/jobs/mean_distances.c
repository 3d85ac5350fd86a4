#include "jobs/mean_distances.h"

#include "search/stream.h"

/* Neighbours come nearest first, so the sum has one order. */
static double scaled_mean(const nearz_neighborhood *neighbours, double scale) {
    double sum = 0;
    for (size_t rank = 0; rank < neighbours->count; rank++)
        sum += neighbours->distances[rank] * scale;
    return sum / (double)neighbours->count / scale;
}

static bool average_batch(void *context, const struct nz_batch *batch) {
    double *means = context;
    for (size_t i = 0; i < batch->count; i++) {
        const nearz_neighborhood *neighbours = &batch->neighborhoods[i];
        const double mean = neighbours->count ? scaled_mean(neighbours, 1) : NAN;
        /* The sum can overflow although the mean does not. */
        means[neighbours->query] = isinf(mean) ? scaled_mean(neighbours, 0x1p-32) : mean;
    }
    return true;
}

nearz_status nz_mean_distances(struct nz_search *search, size_t k, double *means) {
    search->options.omit_distances = false;
    struct nz_stream stream = {k, NEARZ_SELF_LEFT_OUT, .with_removed = true,
                               .reduce = average_batch};
    stream.context = means;
    return nz_stream_neighborhoods(search, &stream, 0, search->queries.count);
}
