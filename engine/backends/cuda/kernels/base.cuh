// What every kernel needs. `real` is defined before this.
//
// A batched value is stored as [element][row], with its rows padded to a multiple of four by repeating the last.
// A thread works on four rows of one element, or on one element of a value that has no rows.

#define INLINE __device__ __forceinline__
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

template <int N> struct alignas(N * sizeof(real) < 16 ? N * sizeof(real) : 16) Lanes {
    static constexpr int COUNT = N;
    real lane[N];
    INLINE real& operator[](int l) { return lane[l]; }
    INLINE real operator[](int l) const { return lane[l]; }
    static INLINE Lanes all(real number) {
        Lanes same;
        EACH(l, N) same[l] = number;
        return same;
    }
    static INLINE Lanes at(const real* place) { return *reinterpret_cast<const Lanes*>(place); }
    INLINE void put(real* place) const { *reinterpret_cast<Lanes*>(place) = *this; }
    INLINE void add(Lanes other, real share = 1) { EACH(l, N) lane[l] += other[l] * share; }
};
typedef Lanes<4> Four;
typedef Lanes<1> One;

// A thread's rows: from `first`, of `count` that are stored `pitch` apart.
struct Rows {
    int count, pitch, first;
    INLINE int of(int element) const { return element * pitch + first; }
    INLINE int row(int l) const { return first + l < count ? first + l : count - 1; }
};
INLINE Rows no_rows() { return {1, 1, 0}; }

// Unsigned division is the faster, and no index is negative.
INLINE int over(int a, int b) { return unsigned(a) / unsigned(b); }
INLINE int modulo(int a, int b) { return unsigned(a) % unsigned(b); }
INLINE int over_up(int a, int b) { return over(a + b - 1, b); }
INLINE bool within(int a, int count) { return unsigned(a) < unsigned(count); }

// One side of a sliding window: output `o` and tap `t` meet input `o * STRIDE + t * DILATION - PADDING`.
template <int Inputs, int Outputs, int Taps, int Stride, int Padding, int Dilation> struct Axis {
    static constexpr int INPUTS = Inputs, OUTPUTS = Outputs, TAPS = Taps;
    static constexpr int STRIDE = Stride, PADDING = Padding, DILATION = Dilation;
    static constexpr bool OVERHANGS = Padding > 0 || (Outputs - 1) * Stride + (Taps - 1) * Dilation >= Inputs;
    static INLINE int input(int output, int tap) { return output * Stride + tap * Dilation - Padding; }
    static INLINE bool holds(int input) { return !OVERHANGS || within(input, Inputs); }
};
