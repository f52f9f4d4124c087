//! Prints the tables of `docs/performance.md`. Arguments choose tables; with none, all that suit the build are run.
//! `--publish` takes that output on standard input, and writes it into the page.

mod access;
mod checksums;
mod compile;
mod containers;
mod debug;
mod entity;
mod families;
mod files;
mod harness;
mod kinds;
mod limits;
mod motion;
mod operations;
mod pools;
mod publish;
mod rewind;
mod rollback;
mod vectors;

use std::process::ExitCode;

const TABLES: &[(&str, fn())] = &[
    ("vectors", vectors::run),
    ("pools", pools::run),
    ("access", access::run),
    ("limits", limits::run),
    ("families", families::run),
    ("kinds", kinds::run),
    ("rewind", rewind::run),
    ("containers", containers::run),
    ("rollback", rollback::run),
    ("checksums", checksums::run),
    ("files", files::vectors),
    ("level-files", files::levels),
    ("slots", files::slots),
    ("operations", operations::run),
    ("debug", debug::run),
    ("compile", compile::run),
    ("build-cost", compile::collections),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if wanted == ["--publish"] {
        let published = publish::run();
        return published
            .inspect_err(|error| eprintln!("{error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if let Some(unknown) =
        wanted.iter().find(|wanted| TABLES.iter().all(|(name, _)| name != wanted))
    {
        let names: Vec<_> = TABLES.iter().map(|(name, _)| name).collect();
        eprintln!("there is no table `{unknown}`; choose from {names:?}");
        return ExitCode::FAILURE;
    }
    for (name, run) in TABLES {
        let fits_build = (*name == "debug") == cfg!(debug_assertions);
        if (wanted.is_empty() && fits_build) || wanted.iter().any(|wanted| wanted == name) {
            harness::section(name, *run);
        }
    }
    ExitCode::SUCCESS
}
