// Winograd's transforms: M · patch · Mᵀ, between the 4 × 4 tiles of an image and planes laid out [point][patch].
// A thread takes one patch of one row. `P` has the matrix `M` of OUT × IN, and says which side is the image.
template <class P, class Finish> INLINE void transform(const real* x, int count, int pitch, Finish finish) {
    int index = blockIdx.x * P::THREADS + threadIdx.x, patch = P::BATCHED ? over(index, pitch) : index;
    if (patch >= P::PATCHES) return;
    Rows rows = P::BATCHED ? Rows{count, pitch, index - patch * pitch} : no_rows();
    auto element = [&](bool in_image, int i, int j) {
        if (!in_image) return (i * 6 + j) * P::PATCHES + patch;
        int y = modulo(over(patch, P::ACROSS), P::DOWN) * 4 + i - P::TOP, x = modulo(patch, P::ACROSS) * 4 + j - P::LEFT;
        bool inside = within(y, P::HEIGHT) & within(x, P::WIDTH);
        return inside ? (over(patch, P::DOWN * P::ACROSS) * P::HEIGHT + y) * P::WIDTH + x : -1;
    };
    real given[P::IN][P::IN], half[P::OUT][P::IN] = {};
    EACH(i, P::IN) EACH(j, P::IN) {
        int e = element(P::FROM_IMAGE, i, j);
        given[i][j] = e < 0 ? 0 : x[rows.of(e)];
    }
    EACH(i, P::OUT) EACH(j, P::IN) EACH(k, P::IN) if (P::M(i, k) != 0) half[i][j] += P::M(i, k) * given[k][j];
    EACH(i, P::OUT) EACH(j, P::OUT) {
        real result = 0;
        EACH(k, P::IN) if (P::M(j, k) != 0) result += P::M(j, k) * half[i][k];
        int e = element(!P::FROM_IMAGE, i, j);
        if (e >= 0) finish(One::all(result), e, rows);
    }
}
