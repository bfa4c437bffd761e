//! Hints to the processor's cache.
//!
//! A tick finds little of its data still cached from the last one, and spends most of its time waiting for
//! one line after another. Lines that are asked for ahead of their use are fetched side by side.

const LINE_BYTES: usize = 64;
/// The processor follows a longer run by itself.
const LONGEST_RUN_BYTES: usize = 16 * LINE_BYTES;

/// Starts to load the value's own bytes, but nothing that it points to.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, bytes) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
    if bytes > 0 {
        let lead = start.addr() % LINE_BYTES;
        for offset in (0..lead + bytes.min(LONGEST_RUN_BYTES)).step_by(LINE_BYTES) {
            branches::prefetch_read_data::<u8, 0>(start.wrapping_sub(lead).wrapping_add(offset));
        }
    }
}
