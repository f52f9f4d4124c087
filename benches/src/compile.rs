//! Build costs: of deriving, against serde's two derives, and of putting types in pools and registries.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{duration, header, once, ratio, row};

const CORE: &str = "checkpoint-core = { path = '../../../checkpoint-core' }";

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

/// A program that saves, changes and restores `types` small structs, each of which `holder` is given.
fn program(types: usize, holder: &str) -> String {
    let mut source = String::from("use checkpoint_core::*; use std::hint::black_box;\n");
    let mut calls = String::new();
    for index in 0..types {
        let fields = format!("at: [f32; 2], hp: i32, alive: bool, more: [u8; {}]", index % 32);
        writeln!(
            source,
            "#[derive(Checkpoint, Default)] #[checkpoint(all)] struct S{index} {{ {fields} }}"
        )
        .unwrap();
        writeln!(calls, "play(S{index}::default());").unwrap();
    }
    let play = format!(
        "let mut state = {holder}::new(); let id = state.spawn(object);
         let flag = Snapshot::of(black_box(&state)); state.destroy(black_box(id));
         flag.restore(black_box(&mut state)).unwrap();"
    );
    source
        + &format!(
            "fn play<T: Object<Codec: 'static> + 'static>(object: T) {{ {play} }}\nfn main() {{ {calls} }}"
        )
}

/// Writes a package with no source yet.
fn package(name: &str, dependencies: &str) -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/compile-time").join(name);
    fs::create_dir_all(package.join("src")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[profile.release]\nstrip = true\n\
         [dependencies]\n{dependencies}"
    );
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    package
}

/// The best of three runs of a command, with the dependencies already built.
fn build_time(package: &Path, file: &str, source: &str, command: &[&str]) -> f64 {
    let run = |_| {
        fs::write(package.join("src").join(file), source).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(command).arg("--quiet").current_dir(package);
        cargo.env("CARGO_INCREMENTAL", "0").env_remove("CARGO_TARGET_DIR");
        once(|| assert!(cargo.status().unwrap().success()))
    };
    (0..4).map(run).skip(1).fold(f64::INFINITY, f64::min)
}

fn times(name: &str, dependencies: &str, source: &str) -> [f64; 2] {
    let package = package(name, dependencies);
    ["check", "build"].map(|command| build_time(&package, "lib.rs", source, &[command]))
}

/// What 50 more types add to a release build.
pub fn collections() {
    let package = package("in-collections", CORE);
    let build = |types, holder| {
        let time =
            build_time(&package, "main.rs", &program(types, holder), &["build", "--release"]);
        (time, fs::metadata(package.join("target/release/in-collections")).unwrap().len())
    };
    header(&["50 more types", "Release build", "Program"]);
    for (label, holder) in [("In pools", "Pool"), ("In registries", "Registry")] {
        let (time_before, size_before) = build(1, holder);
        let (time, size) = build(51, holder);
        row([
            label.into(),
            duration(time - time_before),
            format!("{} kB", (size - size_before) / 1000),
        ]);
    }
    println!();
}

pub fn run() {
    let ours = times(
        "with-checkpoint",
        CORE,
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
