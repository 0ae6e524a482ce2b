#include "kws_float.h"

#include <string.h>

#include "kws_features_config.h"
#include "kws_fft.h"
#include "kws_frontend.h"
#include "kws_samples.h"

/* A real FFT is a complex one of half the size, on pairs of samples. */
#define POINTS (KWS_FFT_SIZE / 2)
#define LEG (POINTS / 8) /* the distance between the inputs of a butterfly of the first pass */

static kws_complex_t spectrum[POINTS];
static float magnitudes[POINTS + 1];

/* count * (sample - mean) is an integer, so an offset cancels to the last bit. */
KWS_INLINE float windowed(const int16_t *pcm, const float *window, int i, int count, int32_t minus_sum) {
    return (float)(KWS_REMOVE_DC ? pcm[i] * count + minus_sum : pcm[i]) * window[i];
}

/* Point `leg` of a butterfly of the first pass, of which `left` samples remain in the frame. Only one leg can
 * straddle the frame's end, and the compiler settles the others. */
KWS_INLINE kws_complex_t windowed_point(const int16_t *pcm, const float *window, int leg, int left, int32_t minus_sum) {
    const int i = 2 * LEG * leg;
    kws_complex_t point = {0.0f, 0.0f};
    if (i + 2 * LEG <= KWS_FRAME_SAMPLES || (i < KWS_FRAME_SAMPLES && i + 1 < left)) {
        point.re = windowed(pcm, window, i, KWS_FRAME_SAMPLES, minus_sum);
        point.im = windowed(pcm, window, i + 1, KWS_FRAME_SAMPLES, minus_sum);
    } else if (KWS_FRAME_SAMPLES % 2 && i < KWS_FRAME_SAMPLES && i < left) {
        point.re = windowed(pcm, window, i, KWS_FRAME_SAMPLES, minus_sum);
    }
    return point;
}

/* The first pass of the FFT reads a whole frame through the window, which saves storing it. */
KWS_NOINLINE void begin_whole_frame(const int16_t *pcm, int32_t minus_sum) {
    const float *window = kws_window;
    for (int k = 0, left = KWS_FRAME_SAMPLES; k < LEG; k++, left -= 2, pcm += 2, window += 2) {
        const kws_complex_t x[8] = {
            windowed_point(pcm, window, 0, left, minus_sum), windowed_point(pcm, window, 1, left, minus_sum),
            windowed_point(pcm, window, 2, left, minus_sum), windowed_point(pcm, window, 3, left, minus_sum),
            windowed_point(pcm, window, 4, left, minus_sum), windowed_point(pcm, window, 5, left, minus_sum),
            windowed_point(pcm, window, 6, left, minus_sum), windowed_point(pcm, window, 7, left, minus_sum),
        };
        kws_fft_eight(x, spectrum + k, LEG, kws_twiddles + 7 * k);
    }
}

KWS_NOINLINE void begin_short_frame(const int16_t *pcm, int count, int32_t minus_sum) {
    for (int i = 0; i < KWS_FFT_SIZE; i += 2) {
        spectrum[i / 2].re = i < count ? windowed(pcm, kws_window, i, count, minus_sum) : 0.0f;
        spectrum[i / 2].im = i + 1 < count ? windowed(pcm, kws_window, i + 1, count, minus_sum) : 0.0f;
    }
    for (int k = 0; k < LEG; k++) {
        kws_fft_butterfly(spectrum + k, LEG, kws_twiddles + 7 * k);
    }
}

KWS_NOINLINE void finish_transform(void) {
    const kws_complex_t *twiddles = kws_twiddles + 7 * LEG;
    twiddles = kws_fft_pass(spectrum, POINTS, POINTS / 8, twiddles);
    twiddles = kws_fft_pass(spectrum, POINTS, POINTS / 64, twiddles);
    kws_fft_pass(spectrum, POINTS, POINTS / 512, twiddles);
}

KWS_INLINE float magnitude(float re, float im) {
    return KWS_LOGARITHM ? kws_rough_sqrt(re * re + im * im) : kws_sqrt(re * re + im * im);
}

/* A bin of the real FFT and its mirror, POINTS - bin, come from the same two complex points. Both are doubled. */
KWS_INLINE void split_bin(int bin, float *own, float *mirror) {
    const kws_bin_t *entry = &kws_bins[bin - 1];
    const kws_complex_t p = *(const kws_complex_t *)((const char *)spectrum + entry->point);
    const kws_complex_t q = *(const kws_complex_t *)((const char *)spectrum + entry->mirror);
    const kws_complex_t even = {p.re + q.re, p.im - q.im};
    const kws_complex_t odd = kws_complex_multiply((kws_complex_t){p.im + q.im, q.re - p.re}, entry->twiddle);
    *own = magnitude(even.re + odd.re, even.im + odd.im);
    if (mirror) {
        *mirror = magnitude(even.re - odd.re, even.im - odd.im);
    }
}

/* Each round takes two magnitudes, so that neither waits for the result of its own last step. */
KWS_NOINLINE void take_magnitudes(void) {
    for (int bin = 1; bin <= KWS_LONE_BINS; bin += 2) {
        float first, second;
        split_bin(bin, &first, 0);
        split_bin(bin + 1, &second, 0);
        magnitudes[bin] = first;
        magnitudes[bin + 1] = second;
    }
    for (int bin = KWS_LONE_BINS + 1; bin <= KWS_SPLIT_BINS; bin++) {
        split_bin(bin, &magnitudes[bin], &magnitudes[POINTS - bin]);
    }
}

/* A bin between two band centres is on the rising side of one triangle and the falling side of the other. */
KWS_NOINLINE void sum_bands(float gain, float *restrict bands) {
    const float *bin = magnitudes + KWS_FIRST_BIN, *rise = kws_rises;
    float risen = 0.0f;
    for (int centre = 0; centre <= KWS_MEL_BANDS; centre++) {
        const int count = kws_bins_below_centre[centre];
        float rising = 0.0f, whole = 0.0f;
        if (count & 1) {
            whole = *bin++;
            rising = whole * *rise++;
        }
        for (int pairs = count >> 1; pairs; pairs--, bin += 2, rise += 2) {
            rising += bin[0] * rise[0] + bin[1] * rise[1];
            whole += bin[0] + bin[1];
        }
        bands[centre] = (risen + (whole - rising)) * gain;
        risen = rising;
    }
}

#if KWS_LOGARITHM
/* Two at a time, for the same reason as the magnitudes. `bands` may be `sums` - 1. */
KWS_INLINE void take_logarithms(const float *sums, float *bands) {
    for (int band = 0; band + 1 < KWS_MEL_BANDS; band += 2) {
        const float first = kws_log(sums[band] + KWS_LOG_FLOOR), second = kws_log(sums[band + 1] + KWS_LOG_FLOOR);
        bands[band] = first;
        bands[band + 1] = second;
    }
    if (KWS_MEL_BANDS % 2) {
        bands[KWS_MEL_BANDS - 1] = kws_log(sums[KWS_MEL_BANDS - 1] + KWS_LOG_FLOOR);
    }
}
#endif

#if KWS_MFCC
/* The cosines of even coefficients are symmetric about the middle band, and those of odd ones antisymmetric,
 * so the bands are folded in half. Past the middle, the table's cosines are zero. */
KWS_NOINLINE void take_cepstrum(const float *bands, float *row) {
    float folded[KWS_FOLDED_BANDS][2];
    for (int band = 0; band < KWS_FOLDED_BANDS; band++) {
        folded[band][0] = bands[band] + bands[KWS_MEL_BANDS - 1 - band];
        folded[band][1] = bands[band] - bands[KWS_MEL_BANDS - 1 - band];
    }
    const float *cosines = kws_dct;
    for (int k = 0; k < KWS_FEATURE_DIMENSIONS; k += 2) {
        float even = 0.0f, odd = 0.0f;
        for (int band = 0; band < KWS_FOLDED_BANDS; band += 2, cosines += 4) {
            even += folded[band][0] * cosines[0] + folded[band + 1][0] * cosines[2];
            odd += folded[band][1] * cosines[1] + folded[band + 1][1] * cosines[3];
        }
        row[k] = even;
        if (k + 1 < KWS_FEATURE_DIMENSIONS) {
            row[k + 1] = odd;
        }
    }
}
#endif

void kws_frontend_frame(const int16_t *pcm, int count, float gain, float *row) {
    const int32_t minus_sum = KWS_REMOVE_DC ? -kws_samples_sum(pcm, count) : 0;
    if (count == KWS_FRAME_SAMPLES) {
        begin_whole_frame(pcm, minus_sum);
    } else {
        begin_short_frame(pcm, count, minus_sum);
    }
    finish_transform();
    take_magnitudes();

    float sums[KWS_MEL_BANDS + 1]; /* the first is no band: it lies under the lowest triangle's peak */
    sum_bands(gain * (KWS_LOGARITHM ? KWS_ROUGH_SQRT_FACTOR : 1.0f) / (float)(KWS_REMOVE_DC ? 2 * count : 2), sums);
#if KWS_MFCC
    take_logarithms(sums + 1, sums);
    take_cepstrum(sums, row);
#elif KWS_LOGARITHM
    take_logarithms(sums + 1, row);
#else
    memcpy(row, sums + 1, KWS_MEL_BANDS * sizeof *row);
#endif
}

void kws_frontend_quantize(const float *row, int8_t *quantized) {
    for (int i = 0; i < KWS_FEATURE_DIMENSIONS; i++) {
        /* Shifted to be positive, where truncation rounds down. */
        const float level = row[i] * KWS_INPUT_STEPS_PER_UNIT + ((float)KWS_INPUT_ZERO_POINT + 128.5f);
        quantized[i] = (int8_t)(kws_truncate_to_byte(level) - 128);
    }
}
