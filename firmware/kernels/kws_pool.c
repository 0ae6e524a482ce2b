#include "kws_pool.h"

/* The part of one channel that lies under a window. */
typedef struct {
    int32_t height, width, row_step, column_step;
} area_t;

/* How many positions of an output's window lie in the input, and the first of them. */
static int32_t clip_window(const kws_axis_t *axis, int32_t output, int32_t *first) {
    const int32_t start = output * axis->stride - axis->padding;
    const int32_t end = start + axis->kernel;
    *first = start < 0 ? 0 : start;
    return (end < axis->size ? end : axis->size) - *first;
}

static inline int32_t area_max(const int8_t *values, area_t area) {
    int32_t max = INT8_MIN;
    for (int32_t y = 0; y < area.height; y++) {
        for (int32_t x = 0; x < area.width; x++) {
            const int32_t value = values[y * area.row_step + x * area.column_step];
            max = value > max ? value : max;
        }
    }
    return max;
}

static inline int32_t area_sum(const int8_t *values, area_t area) {
    int32_t sum = 0;
    for (int32_t y = 0; y < area.height; y++) {
        for (int32_t x = 0; x < area.width; x++) {
            sum += values[y * area.row_step + x * area.column_step];
        }
    }
    return sum;
}

static void pool_pixel(const kws_pool_t *layer, const int8_t *input, area_t area, int8_t *output) {
    const int32_t count = area.height * area.width;
    if (area.width == layer->columns.size) { /* whole rows follow each other */
        area.width = count;
        area.height = 1;
    }
    for (int32_t channel = 0; channel < layer->channels; channel++) {
        if (layer->kind == KWS_POOL_MAX) {
            output[channel] = kws_clamp(area_max(input + channel, area), layer->output);
            continue;
        }
        const int32_t sum = area_sum(input + channel, area);
        output[channel] = layer->kind == KWS_POOL_SUM
                              ? kws_requantize(sum - count * layer->input_zero_point, layer->scaling, layer->output)
                              : kws_clamp((sum > 0 ? sum + count / 2 : sum - count / 2) / count, layer->output);
    }
}

void kws_pool_run(const kws_pool_t *layer, const int8_t *input, int8_t *output) {
    area_t area = {0, 0, layer->columns.size * layer->channels, layer->channels};
    for (int32_t y = 0, top, left; y < layer->rows.outputs; y++) {
        area.height = clip_window(&layer->rows, y, &top);
        for (int32_t x = 0; x < layer->columns.outputs; x++, output += layer->channels) {
            area.width = clip_window(&layer->columns, x, &left);
            pool_pixel(layer, input + top * area.row_step + left * area.column_step, area, output);
        }
    }
}
