//! Generated code compiles, with no warning, in hostile surroundings.

#![deny(
    clippy::pedantic,
    clippy::nursery,
    unused_variables,
    unused_mut,
    unused_qualifications,
    unreachable_pub
)]
#![forbid(unused_imports, private_bounds)]
#![deny(rust_2018_idioms, trivial_casts, unused_lifetimes, missing_copy_implementations)]

#[no_implicit_prelude]
mod hostile {
    #![allow(non_camel_case_types, non_upper_case_globals, dead_code)]
    #![allow(clippy::redundant_pub_crate)]

    struct Option;
    struct Some;
    struct None;
    struct Result;
    struct Ok;
    struct Default;
    struct Codec;
    struct usize;
    mod core {}
    mod checkpoint_core {}
    const value: () = ();
    const record: () = ();

    /// Looks like a container, and has a field that must be left alone.
    #[derive(::checkpoint_core::Checkpoint)]
    pub(super) struct Vec<T>(pub T, #[checkpoint(skip)] pub u8);

    #[derive(::checkpoint_core::Checkpoint)]
    pub(super) enum Mode {
        Off,
        On {
            level: u8,
            #[checkpoint(reset)]
            r#loop: bool,
        },
    }

    #[derive(::checkpoint_core::Checkpoint)]
    pub(super) enum Small<T> {
        Nothing,
        Pair(u8, T),
    }

    #[derive(::checkpoint_core::Checkpoint)]
    #[checkpoint(all, after_restore = Self::hook, crate = ::checkpoint_core)]
    pub(super) struct Level<T> {
        pub list: Vec<Mode>,
        pub small: Small<T>,
        #[checkpoint(clone)]
        pub name: ::std::string::String,
        #[checkpoint(default = 3, alias = "old")]
        pub lives: u8,
    }

    impl<T> Level<T> {
        const fn hook(&mut self) {
            self.lives += 1;
        }
    }
}

#[test]
fn shadowed_names_change_nothing() {
    use hostile::{Level, Mode, Small, Vec};

    let saved =
        Level { list: Vec(Mode::Off, 1), small: Small::Pair(1, 'a'), name: "a".into(), lives: 1 };
    let mode = Mode::On { level: 1, r#loop: true };
    let mut level = Level { list: Vec(mode, 2), small: Small::Nothing, name: "b".into(), lives: 9 };
    checkpoint_core::Snapshot::of(&saved).restore(&mut level).unwrap();
    assert!(matches!(
        level,
        Level { list: Vec(Mode::Off, 2), small: Small::Pair(1, 'a'), lives: 2, .. }
    ));
    assert_eq!(level.name, "a");
}
