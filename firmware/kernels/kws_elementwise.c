#include "kws_elementwise.h"

#define ADD_HEADROOM (1 << 20)

static inline int32_t combine(const kws_elementwise_t *layer, int32_t a, int32_t b) {
    if (layer->kind == KWS_MULTIPLY) {
        return a * b;
    }
    a = kws_rescale(a * ADD_HEADROOM, layer->scalings[0]);
    b = kws_rescale(b * ADD_HEADROOM, layer->scalings[1]);
    return layer->kind == KWS_ADD ? a + b : a - b;
}

void kws_elementwise_run(const kws_elementwise_t *layer, const int8_t *first, const int8_t *second, int8_t *output) {
    const kws_walk_t *walk = &layer->walk;
    const int last = KWS_MAX_AXES - 1;
    kws_position_t at = {{0}, {0}};
    do {
        for (int32_t i = 0; i < walk->shape[last]; i++) {
            const int32_t a = first[at.offsets[0] + i * walk->strides[0][last]] - layer->zero_points[0];
            const int32_t b = second[at.offsets[1] + i * walk->strides[1][last]] - layer->zero_points[1];
            *output++ = kws_requantize(combine(layer, a, b), layer->scalings[2], layer->output);
        }
    } while (kws_walk_advance(walk, &at));
}
