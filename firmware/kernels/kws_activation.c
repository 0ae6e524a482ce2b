#include "kws_activation.h"

#define SUM_INTEGER_BITS 12

void kws_lookup_run(const int8_t *table, const int8_t *input, int8_t *output, int32_t count) {
    table += 128;
    for (int32_t i = 0; i < count; i++) {
        output[i] = table[input[i]];
    }
}

/* 1 / (1 + x) for x in [0, 1), both in Q0.31, by three steps of Newton's method in Q2.29. */
static int32_t one_over_one_plus(uint32_t x) {
    const int32_t half = (int32_t)(x / 2 + (1 << 30));
    int32_t twice = 1515870810 + kws_multiply(half, -1010580540); /* 48/17 - 32/17 half */
    for (int step = 0; step < 3; step++) {
        twice += 4 * kws_multiply(twice, (1 << 29) - kws_multiply(half, twice));
    }
    return twice >= 1 << 30 ? INT32_MAX : 2 * twice;
}

static inline int32_t exponential(const kws_softmax_t *layer, int32_t steps) {
    return steps < layer->exponential_count ? layer->exponentials[steps] : 0;
}

void kws_softmax_run(const kws_softmax_t *layer, const int8_t *input, int8_t *output) {
    const int32_t classes = layer->classes;
    for (int32_t row = 0; row < layer->rows; row++, input += classes, output += classes) {
        int32_t max = INT8_MIN;
        for (int32_t i = 0; i < classes; i++) {
            max = input[i] > max ? input[i] : max;
        }
        uint32_t sum = 0;
        for (int32_t i = 0; i < classes; i++) {
            sum += (uint32_t)kws_shift_right(exponential(layer, max - input[i]), SUM_INTEGER_BITS);
        }
        int32_t bits = SUM_INTEGER_BITS + 31 - 8;
        for (; sum < UINT32_C(1) << 31; sum *= 2) {
            bits--;
        }
        const int32_t reciprocal = one_over_one_plus(sum - (UINT32_C(1) << 31));
        for (int32_t i = 0; i < classes; i++) {
            const int32_t product = kws_multiply(reciprocal, exponential(layer, max - input[i]));
            const int32_t share = bits > 31 ? 0 : kws_shift_right(product, bits);
            output[i] = (int8_t)((share > 255 ? 255 : share) - 128);
        }
    }
}
