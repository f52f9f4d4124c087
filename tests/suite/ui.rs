//! Each mistake gives one error, which says what to write instead.

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}

#[test]
fn each_gives_one_error() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/ui")).unwrap();
    let outputs: Vec<_> = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().unwrap() == "stderr")
        .collect();
    assert!(!outputs.is_empty());
    for path in outputs {
        let output = std::fs::read_to_string(&path).unwrap();
        assert_eq!(output.lines().filter(|line| line.starts_with("error")).count(), 1, "{path:?}");
    }
}
