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
        impl<D, $($generics)*> $crate::value::HasBytes<D> for $codec {}
    };
    ([$($generics:tt)*] $codec:ty, never for $kept:ty) => {
        impl<D, $($generics)*> $crate::value::HasBytes<D> for $codec
        where $kept: $crate::model::refusals::IsSavedAsBytes {}
    };
    ([$($generics:tt)*] $codec:ty: $($item:ident),+) => {
        impl<$($generics)*> $crate::value::HasBytes<()> for $codec {}
        impl<D, $($generics)*> $crate::value::HasBytes<$crate::value::Deeper<D>> for $codec
        where $($item: $crate::value::HasBytes<D>),+ {}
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

/// Evaluates `$last` where each `$item` is known to be `Clonable`, if its `$codec` says that it is.
///
/// In `$last`, `$work` is the `Cloning<$whole>` to run. The first list has the type parameters in scope, and
/// the second their bounds.
macro_rules! if_all_clonable {
    ([$($param:ident),*] [$($bounds:tt)*] $work:ident: $whole:ty, [$($known:ty),*] [] => $last:expr) => {
        $last
    };
    (
        [$($param:ident),*] [$($bounds:tt)*] $work:ident: $whole:ty,
        [$($known:ty),*] [$item:ty: $codec:ident $(, $items:ty: $codecs:ident)*] => $last:expr
    ) => {{
        use $crate::model::cloning::{Clonable, Cloning};

        struct Step<W, $($param),*>(W, core::marker::PhantomData<($($param,)*)>);

        impl<W: Cloning<$whole>, $($param),*> Cloning<$item> for Step<W, $($param),*>
        where $($known: Clonable,)* $($bounds)*
        {
            type Output = Option<W::Output>;

            #[inline(always)]
            fn run(self, _: impl Fn(&mut $item, &$item)) -> Self::Output where $item: Clonable {
                let $work = self.0;
                if_all_clonable!(
                    [$($param),*] [$($bounds)*] $work: $whole,
                    [$($known,)* $item] [$($items: $codecs),*] => $last
                )
            }
        }

        $codec::if_clonable(Step::<_, $($param),*>($work, core::marker::PhantomData)).flatten()
    }};
}

/// The method of a codec whose type is always `Clonable`.
macro_rules! clonable {
    ($ty:ty) => {
        #[inline(always)]
        fn if_clonable<W: $crate::model::cloning::Cloning<$ty>>(work: W) -> Option<W::Output> {
            Some(work.run(<$ty>::clone_from))
        }
    };
}
