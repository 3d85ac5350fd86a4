#include "api/check.h"
#include "backend/engine.h"
#include "index/make.h"
#include "index/stored.h"

void nearz_file_options_init(nearz_file_options *options, size_t size) {
    static const nearz_file_options defaults = {0};
    nz_write_options(options, size, &defaults, sizeof defaults);
}

static nearz_status start_transfer(struct nz_transfer *transfer, const nearz_file_options *options,
                                   const char *name) {
    *transfer = (struct nz_transfer){.name = name, .choose_engine = nz_choose_engine};
    const nearz_status status =
        nz_read_options(&transfer->options, sizeof transfer->options,
                        NZ_SIZE_THROUGH(nearz_file_options, progress_context), options);
    nz_monitor_start(&transfer->monitor, transfer->options.progress,
                     transfer->options.progress_context, 0);
    return status;
}

nearz_status nearz_index_save(const nearz_index *index, const char *path,
                              const nearz_file_options *options) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!path)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "path must not be NULL");
    struct nz_transfer transfer;
    nearz_status status = nz_check_on_cpu(index, "saving");
    if (status || (status = start_transfer(&transfer, options, path)))
        return status;
    return nz_save_file(index, &transfer);
}

nearz_status nearz_index_save_bytes(const nearz_index *index, const nearz_file_options *options,
                                    void **bytes, size_t *count) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!bytes || !count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "bytes and count must not be NULL");
    *bytes = NULL;
    *count = 0;
    struct nz_transfer transfer;
    nearz_status status = nz_check_on_cpu(index, "saving");
    if (status || (status = start_transfer(&transfer, options, "the data")))
        return status;
    return nz_save_bytes(index, &transfer, bytes, count);
}

static nearz_status start_load(struct nz_transfer *transfer, const nearz_file_options *options,
                               const char *name, nearz_index **index) {
    if (index)
        *index = NULL;
    if (!name || !index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the source and index must not be NULL");
    const nearz_status status = nz_check_instruction_set();
    return status ? status : start_transfer(transfer, options, name);
}

nearz_status nearz_index_load(const char *path, const nearz_file_options *options,
                              nearz_index **index) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_transfer transfer;
    const nearz_status status = start_load(&transfer, options, path, index);
    return status ? status : nz_load_file(&transfer, index);
}

nearz_status nearz_index_load_bytes(const void *bytes, size_t count,
                                    const nearz_file_options *options, nearz_index **index) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_transfer transfer;
    const nearz_status status =
        start_load(&transfer, options, bytes || !count ? "the data" : NULL, index);
    return status ? status
                  : nz_load(&transfer, &(struct nz_origin){NULL, bytes, count, false}, index);
}

const void *nearz_index_metadata(const nearz_index *index, size_t *bytes) {
    *bytes = index->metadata_bytes;
    return index->metadata;
}
