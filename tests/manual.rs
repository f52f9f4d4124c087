//! Compiles and runs the code in the README and in `docs/`.

#[cfg(doctest)]
macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

#[cfg(doctest)]
pages! {
    readme: "../README.md",
    retrofit: "../docs/retrofit.md",
    fields: "../docs/fields.md",
    registry: "../docs/registry.md",
    rewind: "../docs/rewind.md",
    inspection: "../docs/inspection.md",
    files: "../docs/files.md",
    engines: "../docs/engines.md",
}
