//! The core's folders import each other in one direction only.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each layer, and the others that it may use.
const LAYERS: [(&str, &[&str]); 9] = [
    ("model", &[]),
    ("value", &["model"]),
    ("store", &["model", "value"]),
    ("tables", &["model", "value"]),
    ("state", &["model", "value", "store"]),
    ("objects", &["model", "value", "store", "state"]),
    ("inspect", &["model", "value", "tables", "state"]),
    ("file", &["model", "value", "tables", "state", "inspect"]),
    ("rollback", &["model", "state", "inspect"]),
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../checkpoint-core/src")
}

fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The layer of each name that can follow `crate::`.
fn homes() -> BTreeMap<String, String> {
    let mut homes = BTreeMap::from(LAYERS.map(|(layer, _)| (layer.to_owned(), layer.to_owned())));
    for export in code(&source().join("lib.rs")).split("pub use self::").skip(1) {
        let (path, _) = export.split_once(';').unwrap();
        let layer = words(path).next().unwrap();
        let types = words(path).filter(|word| word.starts_with(char::is_uppercase));
        homes.extend(types.map(|name| (name.to_owned(), layer.to_owned())));
    }
    homes.insert("__private".into(), "value".into());
    homes.insert("__list_derived".into(), "value".into());
    homes.insert("__trait_objects".into(), "value".into());
    homes
}

/// What follows each `crate::` in `code`: a name, or the names in braces.
fn imports(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|rest| {
        let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (names, count) = braced.map_or((rest, 1), |(names, _)| (names, usize::MAX));
        words(names).take(count)
    })
}

/// The imports in `code` that `layer` must not have.
fn faults(layer: &str, code: &str) -> Vec<String> {
    let homes = homes();
    let (_, below) = LAYERS.iter().find(|(name, _)| *name == layer).unwrap();
    let is_allowed = |name: &&str| {
        homes.get(*name).is_some_and(|home| home == layer || below.contains(&home.as_str()))
    };
    imports(code).filter(|name| !is_allowed(name)).map(String::from).collect()
}

#[test]
fn a_layer_uses_only_the_layers_below_it() {
    for (layer, _) in LAYERS {
        for file in files(source().join(layer)) {
            let code = code(&file);
            assert_eq!(faults(layer, &code), [""; 0], "{file:?}");
            assert!(!code.contains("super::super"), "{file:?} hides an import from this test");
        }
    }
}

#[test]
fn an_import_that_goes_the_other_way_is_found() {
    assert_eq!(faults("file", "use crate::{Pool, Snapshot}; use crate::tables::body;"), ["Pool"]);
    assert_eq!(faults("store", "crate::state::x(); use crate::engine::Mark;"), ["state", "engine"]);
}

#[test]
fn every_folder_is_a_layer() {
    for entry in fs::read_dir(source()).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let only_exports = ["lib", "engine"].contains(&name);
        assert!(only_exports || LAYERS.iter().any(|(layer, _)| *layer == name), "{path:?}");
    }
}
