//! Writers that fail or die half way, as real processes.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use checkpoint_core::file::{self, Error};

const PATH: &str = "CHECKPOINT_TEST_SAVE";
const LEN: usize = 4 << 20;

/// The child: saves over the file until it fails or is killed.
#[test]
#[ignore = "run by the other tests here, as a child process"]
fn writer() {
    let Some(path) = env::var_os(PATH) else { return };
    let error = (2..=u8::MAX).cycle().find_map(|fill| file::save(&path, &vec![fill; LEN]).err());
    std::process::exit(if matches!(error, Some(Error::Io(_))) { 42 } else { 1 });
}

fn start_writer(path: &Path, setup: &str) -> std::process::Child {
    let script = format!("{setup} exec \"$0\" --ignored --exact file::disk::writer");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(env::current_exe().unwrap()).env(PATH, path);
    shell.stdout(Stdio::null()).spawn().unwrap()
}

/// The byte that the whole save at `path` is filled with.
fn fill_of(path: &Path) -> u8 {
    let mut tiles = Vec::<u8>::new();
    file::load(path, &mut tiles).unwrap();
    assert!(tiles == vec![tiles[0]; LEN]);
    tiles[0]
}

/// A limit on file size makes `write` fail part of the way through, as a full disk does.
#[test]
fn a_write_that_runs_out_of_room_leaves_the_previous_save_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    file::save(&path, &vec![1u8; LEN]).unwrap();
    let status = start_writer(&path, "trap '' XFSZ; ulimit -f 1000;").wait().unwrap();
    assert_eq!(status.code(), Some(42));
    assert_eq!((fill_of(&path), fs::read_dir(&folder).unwrap().count()), (1, 1));
}

#[test]
fn a_kill_in_mid_write_leaves_a_whole_save() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    file::save(&path, &vec![1u8; LEN]).unwrap();
    let files = || fs::read_dir(&folder).unwrap().count();
    // A temporary file that outlives its writer proves that the kill came in the middle.
    while files() < 4 {
        let (before, mut child) = (files(), start_writer(&path, ""));
        while files() == before {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(fill_of(&path) > 0);
    }
}

#[test]
fn a_missing_file_is_told_from_a_missing_folder_to_write_in() {
    let path = tempfile::tempdir().unwrap().path().join("slot.save");
    assert!(matches!(file::load(&path, &mut 0u8), Err(Error::NotFound)));
    assert!(matches!(file::save(&path, &0u8), Err(Error::Io(_))));
}
