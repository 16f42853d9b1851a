// The one matrix product. A block makes a tile of HEIGHT × WIDTH results, going DEPTH along k at a time.
// A thread holds TALL × WIDE squares of 4 × 4. In a small tile, SLICES sets of threads share out each DEPTH.
// All are powers of two.
template <int Height, int Width, int Depth, int Tall, int Wide, int Slices> struct Tile {
    static constexpr int HEIGHT = Height, WIDTH = Width, DEPTH = Depth, TALL = Tall, WIDE = Wide, SLICES = Slices;
    static constexpr int DOWN = Height / Tall / 4, ACROSS = Width / Wide / 4, THREADS = DOWN * ACROSS * Slices;
};

// Brings one side's share of a tile through registers into shared memory, where it lies as [k][line].
template <class T, class Side, int LINES> struct Loader {
    typedef Lanes<Side::WIDTH> V;
    // The four spare numbers spread a run along k over the banks.
    static constexpr int STRIDE = LINES + 4, SIZE = T::DEPTH * STRIDE;
    static constexpr int RUN = (Side::ALONG_DEPTH ? (T::DEPTH < 16 ? T::DEPTH : 16) : LINES) / V::COUNT;
    static constexpr int SLOTS = LINES * T::DEPTH / V::COUNT, COUNT = (SLOTS - 1) / T::THREADS + 1;
    static INLINE int line_of(unsigned slot) { return Side::ALONG_DEPTH ? slot / RUN % LINES : slot % RUN * V::COUNT; }
    static INLINE int depth_of(unsigned slot) {
        return Side::ALONG_DEPTH ? (slot / RUN / LINES * RUN + slot % RUN) * V::COUNT : slot / RUN;
    }
    // Slot `thread + i * THREADS`, in two terms so that the compiler sees what its slots share.
    static INLINE int line(int i) { return line_of(threadIdx.x) + line_of(i * T::THREADS); }
    static INLINE int depth(int i) { return depth_of(threadIdx.x) + depth_of(i * T::THREADS); }
    static INLINE bool idle() { return SLOTS < T::THREADS && threadIdx.x >= SLOTS; }

    const Side& side;
    Spot spots[COUNT];
    V held[COUNT];

    // A line past the end repeats the first, and its results are dropped.
    INLINE Loader(const Side& side, int first, int lines) : side(side) {
        EACH(i, COUNT) spots[i] = side.locate(lines % LINES == 0 || first + line(i) < lines ? first + line(i) : 0);
    }
    INLINE void fetch(int k, int end) {
        EACH(i, COUNT) held[i] = !idle() && k + depth(i) < end ? side.fetch(spots[i], k + depth(i)) : V::all(0);
    }
    INLINE void stash(real* shared, int k, Part part) {
        if (idle()) return;
        if (Side::PADDED && part.rows != part.pitch)
            EACH(i, COUNT) EACH(l, V::COUNT) if (modulo(k + depth(i), part.pitch) + l >= part.rows) held[i][l] = 0;
        EACH(i, COUNT) {
            real* place = shared + depth(i) * STRIDE + line(i);
            if (Side::ALONG_DEPTH) EACH(l, V::COUNT) place[l * STRIDE] = held[i][l];
            else held[i].put(place);
        }
    }
};

// `finish(result, element, rows)` takes each result. With several `parts` along k, each has `size` elements of its own.
template <class T, class Layer, int GROUPS, class Finish>
INLINE void product(const real* left, const real* right, int rows, int pitch, int parts, int size, Finish finish) {
    constexpr int TILES_DOWN = (Layer::M - 1) / T::HEIGHT + 1;
    int columns = Layer::columns(pitch), tiles_across = over_up(columns, T::WIDTH), block = blockIdx.x;
    auto next = [&](int count) {
        int digit = modulo(block, count);
        block = over(block, count);
        return digit;
    };
    int top = next(TILES_DOWN) * T::HEIGHT, first = next(tiles_across) * T::WIDTH;
    int phase = Layer::PHASES - 1 - next(Layer::PHASES);  // The last has the most taps, at the usual padding.
    Layer layer(left, right, {rows, pitch, next(GROUPS), phase});
    int share = over_up(over_up(layer.depth(), T::DEPTH), parts) * T::DEPTH, start = block * share;
    int end = start + share < layer.depth() ? start + share : layer.depth();

    typedef Loader<T, decltype(layer.left), T::HEIGHT> Left;
    typedef Loader<T, decltype(layer.right), T::WIDTH> Right;
    constexpr int STAGE = Left::SIZE + Right::SIZE, SQUARES = T::THREADS * 16;
    __shared__ Four storage[(2 * STAGE > SQUARES ? 2 * STAGE : SQUARES) / 4];
    real* shared = storage[0].lane;
    Left lefts(layer.left, top, Layer::M);
    Right rights(layer.right, first, columns);

    // Neighbouring threads read the same numbers from one side or the other, which shared memory serves at once.
    int thread = threadIdx.x % (T::DOWN * T::ACROSS), slice = T::SLICES > 1 ? threadIdx.x / (T::DOWN * T::ACROSS) : 0;
    int down = over(thread, 2 * T::ACROSS) * 2 + modulo(thread, 2), across = modulo(over(thread, 2), T::ACROSS);
    Four sums[T::TALL * 4][T::WIDE];
    EACH(i, T::TALL * 4) EACH(j, T::WIDE) sums[i][j] = Four::all(0);

    if (start < end) lefts.fetch(start, end), rights.fetch(start, end);
    for (int k = start, stage = 0; k < end; k += T::DEPTH, stage ^= STAGE) {
        lefts.stash(shared + stage, k, layer.part);
        rights.stash(shared + stage + Left::SIZE, k, layer.part);
        __syncthreads();
        lefts.fetch(k + T::DEPTH, end), rights.fetch(k + T::DEPTH, end);
        const real* a = shared + stage + slice * Left::STRIDE + down * 4;
        const real* b = shared + stage + Left::SIZE + slice * Right::STRIDE + across * 4;
        EACH(step, T::DEPTH / T::SLICES) {
            Four as[T::TALL], bs[T::WIDE];
            EACH(i, T::TALL) as[i] = Four::at(a + step * T::SLICES * Left::STRIDE + i * T::DOWN * 4);
            EACH(j, T::WIDE) bs[j] = Four::at(b + step * T::SLICES * Right::STRIDE + j * T::ACROSS * 4);
            EACH(i, T::TALL * 4) EACH(j, T::WIDE) sums[i][j].add(bs[j], as[i / 4][i % 4]);
        }
    }

    // One square of every thread at a time goes through shared memory, to add the slices and to write in order.
    typedef Lanes<Layer::BATCHED ? 4 : 1> V;
    constexpr int LINE = T::ACROSS * 4, AREA = T::DOWN * 4 * LINE;
#pragma unroll 1
    for (int square = 0; square < T::TALL * T::WIDE; square++) {
        __syncthreads();
        EACH(s, T::TALL * T::WIDE) if (s == square) EACH(i, 4)
            sums[s / T::WIDE * 4 + i][s % T::WIDE].put(shared + slice * AREA + (down * 4 + i) * LINE + across * 4);
        __syncthreads();
#pragma unroll 4
        for (int turn = 0; turn < (AREA / V::COUNT - 1) / T::THREADS + 1; turn++) {
            int at = (turn * T::THREADS + threadIdx.x) * V::COUNT;
            int m = top + over(square, T::WIDE) * T::DOWN * 4 + over(at, LINE);
            int n = first + modulo(square, T::WIDE) * LINE + modulo(at, LINE);
            int place = Layer::BATCHED ? over(n, pitch) : n, element = layer.element(m, place);
            if (at >= AREA || m >= Layer::M || n >= columns || element < 0) continue;
            V result = V::at(shared + at);
            EACH(s, T::SLICES - 1) result.add(V::at(shared + (s + 1) * AREA + at));
            finish(result, block * size + element, Layer::BATCHED ? Rows{rows, pitch, n - place * pitch} : no_rows());
        }
    }
}
