//! The crate's files import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each folder may use those before it.
const LAYERS: [&str; 7] = ["common", "despawn", "rows", "column", "tracker", "presets", "avian"];

/// For each file in those folders, the others that its code names.
fn imports() -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = BTreeMap::new();
    for folder in LAYERS {
        for file in source.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            let paths = code
                .flat_map(|line| line.split(|c: char| !(c.is_alphanumeric() || "_:".contains(c))));
            let named = paths.filter_map(|path| match path.split("::").collect::<Vec<_>>()[..] {
                ["crate", folder, file, ..] => Some(Path::new(folder).join(file)),
                ["crate", item] => Some(PathBuf::from(item)),
                ["super", file, ..] => Some(Path::new(folder).join(file)),
                _ => None,
            });
            imports.insert(file.strip_prefix(&source).unwrap().with_extension(""), named.collect());
        }
    }
    imports
}

#[test]
fn a_folder_uses_only_the_folders_below_it() {
    let layer = |file: &PathBuf| {
        LAYERS.iter().position(|layer| file.starts_with(layer)).unwrap_or(LAYERS.len())
    };
    for (file, used) in imports() {
        for other in used {
            assert!(layer(&other) <= layer(&file), "{file:?} uses {other:?}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let mut left = imports();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 100, "the imports were not found");
    while let Some(leaf) =
        left.keys().find(|file| left[*file].iter().all(|it| !left.contains_key(it)))
    {
        left.remove(&leaf.clone());
    }
    assert!(left.is_empty(), "these are in or above a cycle: {:?}", left.keys());
}
