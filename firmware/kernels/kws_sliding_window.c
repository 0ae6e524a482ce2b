/* Streaming for a model or an engine that cannot: keeps a whole window, and scores it at every push. */
#include <string.h>

#include "kws_model.h"

#define PUSH_SIZE (KWS_MODEL_STRIDE_FRAMES * KWS_MODEL_FRAME_SIZE)

static int32_t pushes;

void kws_model_stream_reset(void) {
    pushes = 0;
}

int kws_model_stream_push(const int8_t *frames, int8_t *output) {
    static int32_t words[(KWS_MODEL_INPUT_SIZE + 3) / 4];
    int8_t *const window = (int8_t *)words;
    memmove(window, window + PUSH_SIZE, KWS_MODEL_INPUT_SIZE - PUSH_SIZE);
    memcpy(window + KWS_MODEL_INPUT_SIZE - PUSH_SIZE, frames, PUSH_SIZE);
    if (pushes < KWS_MODEL_WARM_UP_PUSHES - 1) {
        pushes++;
        return 0;
    }
    kws_model_invoke(window, output);
    return 1;
}
