// A layer's three products, each seen as out[m][n] = Σ left(m, k) · right(n, k) with no copy made.
// An affine layer is a convolution over one pixel. CHANNELS and FILTERS are those of one group.
//
// A side `locate`s each of its lines once, and then `fetch`es WIDTH numbers at a time. They follow one another
// along k if it is ALONG_DEPTH, and otherwise along the lines.

struct Part { int rows, pitch, group, phase; };
struct Spot { int start, y, x; };

// Both sides of a product may be plain rows of a matrix.
template <int Width, bool Padded> struct Matrix {
    static constexpr int WIDTH = Width;
    static constexpr bool ALONG_DEPTH = true, PADDED = Padded;
    const real* numbers;
    int length;
    INLINE Spot locate(int line) const { return {line * length, 0, 0}; }
    INLINE Lanes<Width> fetch(Spot spot, int k) const { return Lanes<Width>::at(numbers + k + spot.start); }
};

// m is a filter, n a place and a row, k a channel and a tap.
template <class Y, class X, int CHANNELS, int FILTERS> struct Forward {
    static constexpr int M = FILTERS, TAPS = Y::TAPS * X::TAPS, PLACES = Y::OUTPUTS * X::OUTPUTS, PHASES = 1;
    static constexpr bool BATCHED = true;
    Part part;
    Matrix<CHANNELS * TAPS % 4 ? 1 : 4, false> left;
    struct Images {
        static constexpr int WIDTH = 4;
        static constexpr bool ALONG_DEPTH = false, PADDED = false;
        const real* x;
        int pitch;
        INLINE Spot locate(int n) const {
            int place = PLACES > 1 ? over(n, pitch) : 0;
            int y = Y::input(over(place, X::OUTPUTS), 0), x = X::input(modulo(place, X::OUTPUTS), 0);
            return {(y * X::INPUTS + x - place) * pitch + n, y, x};
        }
        INLINE Four fetch(Spot spot, int k) const {
            int u = modulo(over(k, X::TAPS), Y::TAPS) * Y::DILATION, v = modulo(k, X::TAPS) * X::DILATION;
            if (!(Y::holds(spot.y + u) & X::holds(spot.x + v))) return Four::all(0);
            return Four::at(x + (spot.start + ((over(k, TAPS) * Y::INPUTS + u) * X::INPUTS + v) * pitch));
        }
    } right;

    INLINE Forward(const real* weight, const real* x, Part part)
        : part(part), left{weight + part.group * FILTERS * CHANNELS * TAPS, CHANNELS * TAPS},
          right{x + part.group * CHANNELS * Y::INPUTS * X::INPUTS * part.pitch, part.pitch} {}
    static INLINE int columns(int pitch) { return PLACES * pitch; }
    INLINE int depth() const { return CHANNELS * TAPS; }
    INLINE int element(int m, int place) const { return (part.group * FILTERS + m) * PLACES + place; }
};

// The inputs whose place leaves one remainder by the stride all meet the same taps: `count` of them, STEP apart.
template <class A> struct Phase {
    static constexpr int common(int a, int b) { return b ? common(b, a % b) : a; }
    static constexpr int STEP = A::STRIDE / common(A::STRIDE, A::DILATION);
    static constexpr int BACK = STEP * A::DILATION / A::STRIDE, PLACES = (A::INPUTS - 1) / A::STRIDE + 1;
    int remainder, tap = 0, count = 0;
    INLINE Phase(int remainder) : remainder(remainder) {
        EACH(t, STEP) if (t < A::TAPS && (remainder + A::PADDING - t * A::DILATION) % A::STRIDE == 0) {
            tap = t;
            count = (A::TAPS - 1 - t) / STEP + 1;
        }
    }
    INLINE int input(int place) const { return place * A::STRIDE + remainder; }
    INLINE int output(int place) const { return place + (remainder + A::PADDING - tap * A::DILATION) / A::STRIDE; }
};

// m is a channel, n a place of one phase and a row, k a filter and one of the phase's taps.
template <class Y, class X, int CHANNELS, int FILTERS> struct Backward {
    static constexpr int M = CHANNELS, TAPS = Y::TAPS * X::TAPS, PHASES = Y::STRIDE * X::STRIDE;
    static constexpr int ACROSS = Phase<X>::PLACES, PLACES = Phase<Y>::PLACES * ACROSS;
    static constexpr bool BATCHED = true;
    struct Taps {
        Phase<Y> down;
        Phase<X> across;
        INLINE Spot split(int k) const {
            int line = over(k, across.count), filter = over(line, down.count);
            return {filter, line - filter * down.count, k - line * across.count};
        }
    } taps;
    Part part;
    struct Weights {
        static constexpr int WIDTH = TAPS == 1 && CHANNELS % 4 == 0 ? 4 : 1;
        static constexpr bool ALONG_DEPTH = TAPS > 1, PADDED = false;
        const real* weight;
        Taps taps;
        INLINE Spot locate(int m) const { return {m * TAPS, 0, 0}; }
        INLINE Lanes<WIDTH> fetch(Spot spot, int k) const {
            Spot at = taps.split(k);
            int tap = (taps.down.tap + at.y * Phase<Y>::STEP) * X::TAPS + taps.across.tap + at.x * Phase<X>::STEP;
            return Lanes<WIDTH>::at(weight + (at.start * CHANNELS * TAPS + tap) + spot.start);
        }
    } left;
    struct Gradients {
        static constexpr int WIDTH = 4;
        static constexpr bool ALONG_DEPTH = false, PADDED = false;
        const real* gradient;
        int pitch;
        Taps taps;
        INLINE Spot locate(int n) const {
            int place = PLACES > 1 ? over(n, pitch) : 0;
            int y = taps.down.output(over(place, ACROSS)), x = taps.across.output(modulo(place, ACROSS));
            return {(y * X::OUTPUTS + x - place) * pitch + n, y, x};
        }
        INLINE Four fetch(Spot spot, int k) const {
            Spot at = taps.split(k);
            int u = at.y * Phase<Y>::BACK, v = at.x * Phase<X>::BACK;
            if (!(within(spot.y - u, Y::OUTPUTS) & within(spot.x - v, X::OUTPUTS))) return Four::all(0);
            return Four::at(gradient + (spot.start + ((at.start * Y::OUTPUTS - u) * X::OUTPUTS - v) * pitch));
        }
    } right;

    INLINE Backward(const real* weight, const real* gradient, Part part)
        : taps{over(part.phase, X::STRIDE), modulo(part.phase, X::STRIDE)}, part(part),
          left{weight + part.group * FILTERS * CHANNELS * TAPS, taps},
          right{gradient + part.group * FILTERS * Y::OUTPUTS * X::OUTPUTS * part.pitch, part.pitch, taps} {}
    static INLINE int columns(int pitch) { return PLACES * pitch; }
    INLINE int depth() const { return FILTERS * taps.down.count * taps.across.count; }
    INLINE int element(int m, int place) const {
        int y = taps.down.input(over(place, ACROSS)), x = taps.across.input(modulo(place, ACROSS));
        return y < Y::INPUTS && x < X::INPUTS ? ((part.group * CHANNELS + m) * Y::INPUTS + y) * X::INPUTS + x : -1;
    }
};

// m is a filter, n a channel and a tap, k a place and a row.
template <class Y, class X, int CHANNELS, int FILTERS> struct Outer {
    static constexpr int M = FILTERS, TAPS = Y::TAPS * X::TAPS, PLACES = Y::OUTPUTS * X::OUTPUTS, PHASES = 1;
    static constexpr bool BATCHED = false;
    Part part;
    Matrix<4, true> left;
    struct Images {
        static constexpr int WIDTH = 4;
        static constexpr bool ALONG_DEPTH = true, PADDED = false;
        const real* x;
        int pitch;
        INLINE Spot locate(int n) const {
            int y = Y::input(0, modulo(over(n, X::TAPS), Y::TAPS)), x = X::input(0, modulo(n, X::TAPS));
            return {((over(n, TAPS) * Y::INPUTS + y) * X::INPUTS + x) * pitch, y, x};
        }
        INLINE Four fetch(Spot spot, int k) const {
            int place = PLACES > 1 ? over(k, pitch) : 0;
            int i = over(place, X::OUTPUTS) * Y::STRIDE, j = modulo(place, X::OUTPUTS) * X::STRIDE;
            if (!(Y::holds(spot.y + i) & X::holds(spot.x + j))) return Four::all(0);
            return Four::at(x + (spot.start + (i * X::INPUTS + j - place) * pitch + k));
        }
    } right;

    INLINE Outer(const real* gradient, const real* x, Part part)
        : part(part), left{gradient + part.group * FILTERS * PLACES * part.pitch, PLACES * part.pitch},
          right{x + part.group * CHANNELS * Y::INPUTS * X::INPUTS * part.pitch, part.pitch} {}
    static INLINE int columns(int) { return CHANNELS * TAPS; }
    INLINE int depth() const { return PLACES * part.pitch; }
    INLINE int element(int m, int n) const { return (part.group * FILTERS + m) * CHANNELS * TAPS + n; }
};
