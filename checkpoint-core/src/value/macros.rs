//! The impls that every built-in type and codec repeats.

/// Gives a type without saved type arguments its codec.
macro_rules! leaf {
    ($([$($generics:tt)*] $ty:ty => $codec:ty;)*) => {$(
        impl<$($generics)*> $crate::Checkpoint for $ty {
            type Codec = $codec;
        }
    )*};
}

/// Gives a container its codec, in terms of its items' codecs.
///
/// `T: C + Bound` reads: the item type `T` is saved by a codec `C`, which must be `Bound`.
macro_rules! container {
    ($(
        [$($extra:tt)*] $ty:ty { $($item:ident: $c:ident $(+ $bound:path)?),+ }
        $(where [$($clause:tt)*])? => $codec:ty;
    )*) => {$(
        impl<$($item,)+ $($extra)*> $crate::value::Known for $ty where $($($clause)*)? {}

        impl<$($item,)+ $($extra)*> $crate::value::Container<($($item,)+)> for $ty
        where $($($clause)*)? {}

        impl<$($item, $c,)+ $($extra)*> $crate::value::Contains<($($c,)+)> for $ty
        where $($($clause)*)?
        {
            type Codec = $codec;
        }

        impl<$($item, $c $(: $bound)?,)+ $($extra)*> $crate::value::Accepts<($($c,)+)> for $ty
        where $($($clause)*)? {}

        impl<$($item: $crate::Checkpoint $(<Codec: $bound>)?,)+ $($extra)*> $crate::Checkpoint
            for $ty
        where $($($clause)*)?
        {
            type Codec = <Self as $crate::value::Contains<($($item::Codec,)+)>>::Codec;
        }
    )*};
}

/// Marks a codec as rebuilding whatever it saves, and as saving no collection.
macro_rules! self_contained {
    ([$($generics:tt)*] $codec:ty) => {
        impl<Value, $($generics)*> $crate::value::Rebuilds<Value> for $codec {}
        impl<$($generics)*> $crate::value::Flat for $codec {}
    };
}

/// Marks a codec as having bytes if its items' codecs do, one level further down.
macro_rules! has_bytes {
    ([$($generics:tt)*] $codec:ty) => {
        impl<D, F, $($generics)*> $crate::value::HasBytes<D, F> for $codec {}
    };
    ([$($generics:tt)*] $codec:ty, never for $kept:ty) => {
        impl<D, F, $($generics)*> $crate::value::HasBytes<D, F> for $codec
        where $kept: $crate::model::refusals::IsSavedAsBytes<F> {}
    };
    ([$($generics:tt)*] $codec:ty: $($item:ident),+) => {
        impl<F, $($generics)*> $crate::value::HasBytes<(), F> for $codec {}
        impl<D, F, $($generics)*> $crate::value::HasBytes<$crate::value::Deeper<D>, F> for $codec
        where $($item: $crate::value::HasBytes<D, F>),+ {}
    };
}

/// The three constants of a codec whose record is a length, with the contents in the tail.
macro_rules! counted {
    () => {
        const SIZE: usize = 4;
        const FIXED: bool = false;
        const PLAIN: bool = false;
    };
}
