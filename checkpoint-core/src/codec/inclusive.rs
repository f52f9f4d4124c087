//! Inclusive ranges, whose fields are private.

use core::ops::RangeInclusive;

use super::{Convert, Via};

/// Saves an inclusive range as its ends and whether iteration has exhausted it.
#[derive(Debug)]
pub struct Inclusive;

macro_rules! inclusive_ranges {
    ($($ty:ty)*, $exhaust:expr) => {$(
        leaf! { [] RangeInclusive<$ty> => Via<Inclusive, Self>; }

        impl Convert<RangeInclusive<$ty>> for Inclusive {
            type State = ($ty, $ty, bool);
            const PURE: bool = true;

            fn to_state(range: &RangeInclusive<$ty>) -> Self::State {
                (*range.start(), *range.end(), range.start() == range.end() && range.is_empty())
            }

            fn from_state((start, end, exhausted): Self::State) -> RangeInclusive<$ty> {
                let mut range = start..=end;
                if exhausted {
                    $exhaust(&mut range);
                }
                range
            }
        }
    )*};
}

inclusive_ranges!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize char, Iterator::next);
inclusive_ranges!(f32 f64, core::convert::identity);
