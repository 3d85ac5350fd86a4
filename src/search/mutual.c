/* The points are cut into stripes, which meet as in a round-robin tournament. No stripe is in two
 * tiles of one round, so threads need no locks. */
#include "search/mutual.h"

#include "base/memory.h"

enum {
    /* With fewer points or axes, the products take too little of the time. */
    LEAST_POINTS = 1024,
    LEAST_DIMS = 24,
    /* A stripe's codes and lists should stay in a core's cache, and smaller stripes even out the
     * threads' loads. But each round ends with threads waiting for the last. */
    STRIPE_BYTES = 768 << 10,
    TILES_PER_THREAD = 4,
    /* The candidates may take this much, or twice as much as the rows. */
    MOST_BYTES = 256 << 20,
    /* The pass is given up once one point in so many has too many candidates to keep. */
    POINTS_PER_DROPPED = 8,
};

struct tournament {
    const struct nz_question *question;
    const struct nz_scan_kernels *kernels;
    struct nz_worker *workers;
    size_t groups, stripes; /* an even number of stripes, each of at least one group */
    size_t round;
    atomic_size_t dropped;
};

static struct nz_stripe stripe_at(const struct tournament *tournament, size_t stripe) {
    const size_t begin = stripe * tournament->groups / tournament->stripes;
    const size_t end = (stripe + 1) * tournament->groups / tournament->stripes;
    return (struct nz_stripe){begin * NZ_SCAN_GROUP,
                              nz_min(end * NZ_SCAN_GROUP, tournament->question->points->count)};
}

static void play(struct tournament *tournament, unsigned thread, size_t first, size_t second) {
    tournament->dropped += tournament->kernels->mutual_tile(
        tournament->question, &tournament->workers[thread], stripe_at(tournament, first),
        stripe_at(tournament, second));
}

static void start_stripe(void *context, size_t stripe, unsigned thread) {
    struct tournament *tournament = context;
    const struct nz_stripe rows = stripe_at(tournament, stripe);
    tournament->kernels->mutual_start(tournament->question, &tournament->workers[thread],
                                      rows.begin, rows.end);
    play(tournament, thread, stripe, stripe);
}

/* The last stripe stays in its place, and the others go round it in a circle. */
static void play_tile(void *context, size_t tile, unsigned thread) {
    struct tournament *tournament = context;
    const size_t circle = tournament->stripes - 1;
    play(tournament, thread, (tournament->round + tile) % circle,
         tile ? (tournament->round + circle - tile) % circle : circle);
}

static bool is_whole_graph(const struct nz_question *question) {
    const struct nz_cloud *flat = question->points;
    return question->wanted && question->ordered == flat && question->count == flat->count &&
           flat->codes.coding && flat->count >= LEAST_POINTS && flat->dims >= LEAST_DIMS;
}

bool nz_find_candidates(struct nz_search *search, const struct nz_scan_kernels *kernels,
                        struct nz_team team, struct nz_question *question) {
    const struct nz_cloud *flat = question->points;
    const size_t groups = nz_ceil_div(flat->count, NZ_SCAN_GROUP);
    const size_t bytes = is_whole_graph(question) ? kernels->mutual_bytes(question) : 0;
    const size_t row_bytes = flat->count * flat->dims * nz_type_bytes(flat->row_type);
    if (!bytes || groups < 2 * (size_t)team.threads || bytes > nz_max(MOST_BYTES, 2 * row_bytes) ||
        !nz_memory_fits(2 * bytes))
        return true;
    if (!(question->candidates = nz_alloc(bytes, 1)))
        return false;
    const size_t tiles =
        team.threads *
        nz_max(nz_ceil_div(bytes, 2 * (size_t)STRIPE_BYTES * team.threads), TILES_PER_THREAD);
    struct tournament tournament = {question, kernels, search->workers, groups,
                                    .stripes = 2 * nz_min(tiles, groups / 2)};
    team.monitor->passes = 2;
    bool done = nz_parallel(team, tournament.stripes, start_stripe, &tournament);
    for (; done && tournament.round + 1 < tournament.stripes; tournament.round++) {
        if (tournament.dropped * POINTS_PER_DROPPED > flat->count) {
            nz_free(question->candidates);
            question->candidates = NULL;
            break;
        }
        done = nz_parallel(team, tournament.stripes / 2, play_tile, &tournament);
        nz_monitor_advance(team.monitor, flat->count / tournament.stripes);
    }
    return done && !nz_monitor_cancelled(team.monitor);
}
