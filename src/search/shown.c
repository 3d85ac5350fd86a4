#include "search/shown.h"

#include "base/memory.h"

/* Rough costs for one row, where 1 is filtering it for one query of a group. */
enum { CODING_COST = 200, LOADING_COST = 40, MEASURING_COST = 12, READING_CODES_COST = 6 };

static bool is_shown(const struct nz_cloud *flat, const uint8_t *mask, size_t row) {
    return (mask[nz_row_id(flat, row)] != 0) & (!flat->row_live || flat->row_live[row]);
}

static bool code_selection(struct nz_search *search, struct nz_cloud *shown) {
    const nearz_points rows = {NULL, shown->count, shown->dims, search->index->stored_type};
    struct nz_source source = nz_source_of(&rows, 1, &search->monitor);
    source.team = nz_search_team(search, shown->count * shown->dims / 2);
    shown->codes.blocks = nz_alloc(source.kernels->codes_bytes(shown), 1);
    return shown->codes.blocks && nz_extend_codes(&source, shown, 0);
}

bool nz_select_shown(struct nz_search *search, const struct nz_question *question,
                     struct nz_cloud *shown) {
    const struct nz_cloud *flat = question->points;
    *shown = (struct nz_cloud){0};
    size_t count = 0;
    for (size_t row = 0; row < flat->count; row++)
        count += is_shown(flat, question->mask, row);

    const double queries = (double)question->count;
    const double measuring = LOADING_COST + MEASURING_COST * queries;
    const double scanning = flat->codes.coding ? READING_CODES_COST + queries : measuring;
    const double coding = scanning + (flat->codes.blocks ? CODING_COST : 0);
    /* A small gain would not repay the memory. */
    if ((double)count * fmin(coding, measuring) > 0.8 * (double)flat->count * scanning)
        return true;

    uint32_t *rows = nz_alloc(2 * (count + 1), sizeof *rows);
    if (!rows)
        return false;
    uint32_t *ids = rows + count + 1;
    size_t taken = 0;
    /* The bound on `taken` holds even if another thread is writing to the mask. */
    for (size_t row = 0; row < flat->count && taken < count; row++) {
        rows[taken] = (uint32_t)row;
        ids[taken] = (uint32_t)nz_row_id(flat, row);
        taken += is_shown(flat, question->mask, row);
    }
    *shown = *flat;
    shown->count = shown->capacity = taken;
    shown->selection = rows;
    shown->row_ids = ids;
    shown->row_live = NULL;
    shown->codes.blocks = NULL;
    if (measuring < coding)
        shown->codes.coding = NZ_UNCODED;
    return !shown->codes.coding || !flat->codes.blocks || code_selection(search, shown);
}

void nz_shown_free(struct nz_cloud *shown) {
    nz_free((void *)shown->selection);
    nz_free(shown->codes.blocks);
}
