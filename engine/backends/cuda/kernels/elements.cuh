// The instructions that give one element of their result at a time. `V` is Four or One.

// The steps that are queued, as feed.py writes them. Each step's words are its knobs, then its row numbers.
struct Feed {
    long long cursor, first_step, words_a_step, knobs;
    struct Source { const void* rows; long long bytes; } sources[2];
    INLINE const long long* words(real done) const {
        return reinterpret_cast<const long long*>(this + 1) + int(done) * words_a_step;
    }
};

INLINE One knob(const real* cursor, int column) {
    const Feed* feed = reinterpret_cast<const Feed*>(cursor);
    return One::all(real(reinterpret_cast<const double*>(feed->words(*cursor))[column]));
}

template <int SIZE, bool ONE_HOT> INLINE Four gather(const real* cursor, int source, int e, Rows rows) {
    const Feed* feed = reinterpret_cast<const Feed*>(cursor);
    const long long* order = feed->words(*cursor) + feed->knobs;
    Feed::Source data = feed->sources[source];
    long long picked[4];
    Four out;
    EACH(l, 4) picked[l] = ONE_HOT ? order[rows.row(l)] : order[rows.row(l)] * SIZE + e;
    if (ONE_HOT) EACH(l, 4) out[l] = static_cast<const int*>(data.rows)[picked[l]] == e;
    else if (data.bytes == 1) EACH(l, 4) out[l] = static_cast<const unsigned char*>(data.rows)[picked[l]];
    else if (data.bytes == 2) EACH(l, 4) out[l] = static_cast<const unsigned short*>(data.rows)[picked[l]];
    else EACH(l, 4) out[l] = static_cast<const real*>(data.rows)[picked[l]];
    return out;
}

// `random_bits` is written from engine/ir/random.py. Its stream is an operand, so that a seed compiles nothing.
template <int SIZE> INLINE Four uniform(const real* cursor, const int* stream, int e, Rows rows) {
    unsigned step = reinterpret_cast<const Feed*>(cursor)->first_step + int(*cursor);
    Four out;
    EACH(l, 4) out[l] = real(random_bits(stream[0], stream[1], step, rows.row(l) * SIZE + e) >> 8) / (1 << 24);
    return out;
}

// The largest of some numbers and the place of the first such. As in NumPy, NaN is the largest of all.
template <class V> struct Largest {
    V value = V::all(0), place = V::all(-1);
    INLINE void meet(V other, int at) {
        EACH(l, V::COUNT) if (place[l] < 0 || (!(other[l] <= value[l]) && value[l] == value[l])) {
            value[l] = other[l];
            place[l] = at;
        }
    }
};
template <class V> struct Total {
    V value = V::all(0);
    INLINE void meet(V other, int) { value.add(other); }
};

template <class V, class Result, int CHANNELS, int PLACES> INLINE Result across(const real* x, int e, Rows rows) {
    Result result;
#pragma unroll 16
    for (int channel = 0; channel < CHANNELS; channel++) result.meet(V::at(x + rows.of(channel * PLACES + e)), channel);
    return result;
}

template <class Result, class Y, class X> INLINE Result pool(const real* x, int e, Rows rows) {
    int channel = over(e, Y::OUTPUTS * X::OUTPUTS), down = modulo(over(e, X::OUTPUTS), Y::OUTPUTS);
    Result result;
#pragma unroll 9
    for (int tap = 0; tap < Y::TAPS * X::TAPS; tap++) {
        int i = Y::input(down, over(tap, X::TAPS)), j = X::input(modulo(e, X::OUTPUTS), modulo(tap, X::TAPS));
        if (Y::holds(i) && X::holds(j)) result.meet(Four::at(x + rows.of((channel * Y::INPUTS + i) * X::INPUTS + j)), tap);
    }
    return result;
}

// The sum of the gradients of the windows that cover a place or, given `chosen`, of those that chose it.
template <class Y, class X, bool CHOOSES> INLINE Four unpool(const real* gradient, const real* chosen, int e, Rows rows) {
    constexpr int DOWN = (Y::TAPS - 1) / Y::STRIDE + 1, ACROSS = (X::TAPS - 1) / X::STRIDE + 1;
    int channel = over(e, Y::INPUTS * X::INPUTS);
    int y = modulo(over(e, X::INPUTS), Y::INPUTS) + Y::PADDING, x = modulo(e, X::INPUTS) + X::PADDING;
    Four out = Four::all(0);
#pragma unroll 4
    for (int window = 0; window < DOWN * ACROSS; window++) {
        int i = over(y, Y::STRIDE) - over(window, ACROSS), j = over(x, X::STRIDE) - modulo(window, ACROSS);
        int u = y - i * Y::STRIDE, v = x - j * X::STRIDE;
        if (!within(i, Y::OUTPUTS) || !within(j, X::OUTPUTS) || u >= Y::TAPS || v >= X::TAPS) continue;
        int from = rows.of((channel * Y::OUTPUTS + i) * X::OUTPUTS + j);
        Four share = Four::at(gradient + from), tap = CHOOSES ? Four::at(chosen + from) : share;
        EACH(l, 4) out[l] += !CHOOSES || tap[l] == u * X::TAPS + v ? share[l] : 0;
    }
    return out;
}

// Channel c is the sum of the channels of `x` that are listed in `sources` from `starts[c]` to `starts[c + 1]`.
template <int PLACES> INLINE Four route(const real* x, const int* starts, const int* sources, int e, Rows rows) {
    Four out = Four::all(0);
    for (int entry = starts[over(e, PLACES)]; entry < starts[over(e, PLACES) + 1]; entry++)
        out.add(Four::at(x + rows.of(sources[entry] * PLACES + modulo(e, PLACES))));
    return out;
}

template <int HEIGHT, int WIDTH> INLINE Four sample(const real* x, Four down, Four across, int channel, Rows rows) {
    Four out = Four::all(0);
    EACH(l, 4) EACH(corner, 4) {
        real i = floor(down[l]) + corner / 2, j = floor(across[l]) + corner % 2;
        if (i >= 0 && i < HEIGHT && j >= 0 && j < WIDTH)
            out[l] += x[rows.of((channel * HEIGHT + int(i)) * WIDTH + int(j)) + l]
                * ((1 - fabs(down[l] - i)) * (1 - fabs(across[l] - j)));
    }
    return out;
}

// The sum over a team of threads, in its first. Always in the same order, so that bits repeat.
template <int TEAM> INLINE One team_sum(real part) {
    for (int reach = 16; reach; reach /= 2) part += __shfl_xor_sync(0xFFFFFFFF, part, reach);
    if (TEAM > 32) {
        __shared__ real warps[TEAM / 32];
        __syncthreads();
        if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = part;
        __syncthreads();
        part = 0;
        EACH(warp, TEAM / 32) part += warps[warp];
    }
    return One::all(part);
}
