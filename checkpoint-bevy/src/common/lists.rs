//! Lists indexed by row.

/// In place of a row or a cell, for an entity that has none. The top bit is left free.
pub(crate) const NONE: u32 = checkpoint_core::engine::NO_ROW;

/// The number at `index`, or [`NONE`] beyond the end.
#[inline(always)]
pub(crate) fn look_up(list: &[u32], index: usize) -> usize {
    let Some(&number) = list.get(index) else {
        std::hint::cold_path();
        return NONE as usize;
    };
    number as usize
}

/// The flag at `index`, or `false` beyond the end.
#[inline]
pub(crate) fn is_set(flags: &[bool], index: usize) -> bool {
    flags.get(index) == Some(&true)
}

/// Makes room for `more` values.
///
/// These lists are most of the plugin's memory, so they grow by a thirty-second and not by doubling.
#[inline]
pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) {
    if list.len() + more > list.capacity() {
        list.reserve_exact(more.max(list.len() / 32).max(256));
    }
}

/// Stores `value` at `index`, filling any gap before it with `blank`.
#[inline]
pub(crate) fn put<T: Copy>(list: &mut Vec<T>, index: usize, value: T, blank: T) {
    if index >= list.len() {
        reserve(list, index + 1 - list.len());
        list.resize(index + 1, blank);
    }
    list[index] = value;
}

/// The places of the bits that are set, lowest first.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        at
    })
}

/// Stores `value` at `index`, filling any gap before it with defaults.
pub(crate) fn put_with<T: Default>(list: &mut Vec<T>, index: usize, value: T) {
    if index >= list.len() {
        list.resize_with(index + 1, T::default);
    }
    list[index] = value;
}
