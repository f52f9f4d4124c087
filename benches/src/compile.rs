//! The compile time of deriving on 200 structs, against serde's two derives.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{duration, header, once, ratio, row};

const FIELDS: [&str; 8] =
    ["f32", "[f32; 3]", "u32", "bool", "Option<u16>", "Vec<u8>", "String", "Mood"];

/// Structs of eight fields, and a function that saves and restores each, so that none is skipped.
fn source(derive: &str, tags: &str, round_trip: &str) -> String {
    let mut source = format!("#[derive({derive})] pub enum Mood {{ Calm, Angry(f32) }}\n");
    for index in 0..200 {
        let fields =
            (0..8).map(|field| format!("pub field{field}: {},", FIELDS[(index + field) % 8]));
        let fields: String = fields.collect();
        writeln!(source, "#[derive({derive})] {tags} pub struct S{index} {{ {fields} }}").unwrap();
        writeln!(source, "pub fn round_trip{index}(value: &mut S{index}) {{ {round_trip} }}")
            .unwrap();
    }
    source
}

/// The best of three runs of each command, with the dependencies already built.
fn times(name: &str, dependencies: &str, source: &str) -> [f64; 2] {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/compile-time");
    let package = root.join(name);
    fs::create_dir_all(package.join("src")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{dependencies}"
    );
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    ["check", "build"].map(|command| {
        let run = |_| {
            fs::write(package.join("src/lib.rs"), source).unwrap();
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args([command, "--quiet"]).current_dir(&package).env("CARGO_INCREMENTAL", "0");
            once(|| assert!(cargo.status().unwrap().success()))
        };
        (0..4).map(run).skip(1).fold(f64::INFINITY, f64::min)
    })
}

pub fn run() {
    let ours = times(
        "with-checkpoint",
        "checkpoint-core = { path = '../../../checkpoint-core' }",
        &source(
            "checkpoint_core::Checkpoint",
            "#[checkpoint(all)]",
            "checkpoint_core::Snapshot::of(value).restore(value).unwrap()",
        ),
    );
    let serde = times(
        "with-serde",
        "serde = { version = '1', features = ['derive'] }\npostcard = { version = '1', features = ['alloc'] }",
        &source(
            "serde::Serialize, serde::Deserialize",
            "",
            "*value = postcard::from_bytes(&postcard::to_allocvec(value).unwrap()).unwrap()",
        ),
    );
    header(&["200 structs of 8 fields", "Ours", "serde"]);
    for (index, command) in ["`cargo check`", "`cargo build`"].into_iter().enumerate() {
        row([command.into(), duration(ours[index]), ratio(serde[index], ours[index])]);
    }
    println!();
}
