//! Backups, files that are set aside, and writers that fail or die half way, as real processes.

use std::collections::BTreeSet;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use checkpoint_core::file::{self, Error};
use tempfile::TempDir;

use super::keys::keyed;
use super::releases::{first, second};

const PATH: &str = "CHECKPOINT_TEST_SAVE";

/// A state that does not compress, and whose first byte names it.
fn tiles(name: u8, len: usize) -> Vec<u8> {
    let mut tiles = vec![name; len];
    fastrand::Rng::with_seed(name.into()).fill(&mut tiles[1..]);
    tiles
}

/// The name of the whole save that a load of `path` gives.
fn name_of(path: &Path) -> u8 {
    let mut loaded = Vec::<u8>::new();
    file::load(path, &mut loaded).unwrap();
    assert!(loaded == tiles(loaded[0], loaded.len()));
    loaded[0]
}

fn files(folder: &TempDir) -> BTreeSet<String> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

/// The child: saves a state of `LEN` bytes once, and exits with 42 if the disk refuses it.
#[test]
#[ignore = "run by the other tests here, as a child process"]
fn writer() {
    let Some(path) = env::var_os(PATH) else { return };
    let result = file::save(path, &tiles(9, env::var("LEN").unwrap().parse().unwrap()));
    std::process::exit(if matches!(result, Err(Error::Io(_))) {
        42
    } else {
        i32::from(result.is_err())
    });
}

fn start_writer(path: &Path, len: usize, setup: &str) -> Child {
    let script = format!("ulimit -c 0; {setup} exec \"$0\" --ignored --exact file::disk::writer");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(env::current_exe().unwrap());
    shell.env(PATH, path).env("LEN", len.to_string()).stdout(Stdio::null()).spawn().unwrap()
}

/// A save writes up to three files: one that it sets aside, the backup, and its own. A limit on file
/// size stops it in whichever of them is large. That kills it, or else fails as a full disk does.
#[test]
fn a_kill_or_a_full_disk_at_each_step_of_a_save_loses_nothing() {
    for (large, is_killed) in (0..3).flat_map(|large| [(large, true), (large, false)]) {
        let len = |step| if step == large { 1 << 20 } else { 100 };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("slot.save");
        let backup = folder.path().join("slot.save.bak");
        file::save(&path, &tiles(1, len(1))).unwrap();
        let unknown = tiles(2, len(0));
        fs::write(&backup, &unknown).unwrap();

        let setup = if is_killed { "ulimit -f 500;" } else { "trap '' XFSZ; ulimit -f 500;" };
        let status = start_writer(&path, len(2), setup).wait().unwrap();
        assert_eq!(status.code(), (!is_killed).then_some(42), "step {large}");
        assert_eq!(name_of(&path), 1);
        assert_eq!(files(&folder).iter().any(|name| name.starts_with('.')), is_killed);

        file::save(&path, &tiles(3, 100)).unwrap();
        assert_eq!((name_of(&path), name_of(&backup)), (3, 1));
        let [_, _, kept] = &Vec::from_iter(files(&folder))[..] else {
            panic!("{:?}", files(&folder))
        };
        assert!(fs::read(folder.path().join(kept)).unwrap() == unknown);
    }
}

#[test]
fn kills_at_any_moment_leave_whole_saves_and_no_pile_of_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..20 {
        file::save(&path, &tiles(1, (1 << 18) + round)).unwrap();
        let before = files(&folder);
        assert!(before.len() <= 2, "{before:?}");
        let mut child = start_writer(&path, 1 << 18, "");
        while files(&folder) == before && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..3000)));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!([1, 9].contains(&name_of(&path)));
    }
}

#[test]
fn a_damaged_save_gives_way_to_its_backup_and_never_replaces_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    [1u8, 2].iter().for_each(|score| file::save(&path, score).unwrap());
    for damaged in [&b""[..], b"CHKP", &[0; 90]] {
        fs::write(&path, damaged).unwrap();
        let mut score = 0u8;
        let loaded = file::load(&path, &mut score).unwrap();
        assert!(score == 1 && loaded.to_string().starts_with("loaded the backup, because"));
        file::save(&path, &3u8).unwrap();
    }
    assert_eq!(files(&folder).len(), 4);
}

#[test]
fn a_save_that_a_load_refused_outlives_any_number_of_saves() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    file::save(&path, &500u32).unwrap();
    for _ in 0..2 {
        assert!(matches!(file::load(&path, &mut 0u8), Err(Error::Incompatible { .. })));
    }
    (0..5u8).for_each(|score| file::save(&path, &score).unwrap());

    let [_, _, kept] = &Vec::from_iter(files(&folder))[..] else { panic!("{:?}", files(&folder)) };
    let mut gems = 0u32;
    file::load(folder.path().join(kept), &mut gems).unwrap();
    assert_eq!(gems, 500);
}

#[test]
fn past_the_limit_of_files_set_aside_nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    for number in 0..file::MAX_SET_ASIDE {
        fs::write(folder.path().join(format!("slot.save.kept-{number:016x}")), "").unwrap();
    }
    fs::write(&path, "mine").unwrap();
    assert!(matches!(file::save(&path, &0u8), Err(Error::TooManySetAside { .. })));
    assert_eq!(fs::read(&path).unwrap(), b"mine");
}

/// The gems in any of the folder's saves.
fn gems_on_disk(folder: &TempDir) -> BTreeSet<u64> {
    let gems = |name| {
        let mut game = second::Game { gold: 0, gems: 0 };
        file::from_bytes(&fs::read(folder.path().join(name)).ok()?, &mut game)
            .ok()
            .map(|_| game.gems)
    };
    files(folder).iter().filter_map(gems).collect()
}

#[test]
fn a_fuller_file_is_kept_though_no_load_saw_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    file::save(&path, &second::Game { gold: 1, gems: 500 }).unwrap();
    (0..3).for_each(|gold| file::save(&path, &first::Game { gold }).unwrap());
    assert_eq!(gems_on_disk(&folder), [0, 500].into());

    // So is another game's, whose type has no name to tell it by.
    let path = folder.path().join("other.save");
    file::save(&path, &vec!["theirs".to_string()]).unwrap();
    (0..3u8).for_each(|score| file::save(&path, &(score, score)).unwrap());
    assert_eq!(files(&folder).len(), 6);
}

#[test]
fn what_a_load_could_not_set_aside_the_next_save_does() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    let filler = |number: usize| folder.path().join(format!("slot.save.kept-{number:016x}"));
    file::save(&path, &keyed(&[1, 2])).unwrap();
    let fuller = fs::read(&path).unwrap();
    (0..file::MAX_SET_ASIDE).for_each(|number| fs::write(filler(number), "").unwrap());

    let mut level = keyed(&[1]);
    let loaded = file::load(&path, &mut level).unwrap();
    assert!(loaded.has_dropped() && loaded.set_aside.is_none());
    assert!(matches!(file::save(&path, &level), Err(Error::TooManySetAside { .. })));
    fs::remove_file(filler(0)).unwrap();
    (0..3).for_each(|_| file::save(&path, &level).unwrap());
    assert!(
        files(&folder).iter().any(|name| fs::read(folder.path().join(name)).unwrap() == fuller)
    );
}

#[test]
fn a_file_that_could_not_be_read_is_kept_once_it_can() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    let mut game = second::Game { gold: 1, gems: 500 };
    fs::create_dir(&path).unwrap();
    assert!(matches!(file::load(&path, &mut game), Err(Error::Io(_))));
    fs::remove_dir(&path).unwrap();
    fs::write(&path, file::to_bytes(&game).unwrap()).unwrap();
    (0..3).for_each(|gold| file::save(&path, &second::Game { gold, gems: 0 }).unwrap());
    assert_eq!(gems_on_disk(&folder), [0, 500].into());
}

#[test]
fn the_backup_of_a_deleted_save_is_no_backup_of_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slot.save");
    [1u8, 2].iter().for_each(|score| file::save(&path, score).unwrap());
    fs::remove_file(&path).unwrap();
    assert!(matches!(file::load(&path, &mut 0u8), Err(Error::NotFound)));
    file::save(&path, &3u8).unwrap();
    assert_eq!(files(&folder).len(), 1);
}

#[test]
fn a_link_is_written_through_and_permissions_stay() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("slot.save");
    let target = folder.path().join("cloud/real.save");
    symlink("cloud/real.save", &link).unwrap();
    file::save(&link, &tiles(1, 9)).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    file::save(&link, &tiles(2, 9)).unwrap();
    assert!(link.is_symlink() && name_of(&target) == 2);
    for private in [target.clone(), target.with_added_extension("bak")] {
        assert_eq!(fs::metadata(private).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_missing_folder_is_made_and_a_failed_save_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("studio/game/slot.save");
    assert!(matches!(file::load(&path, &mut 0u8), Err(Error::NotFound)));
    file::save(&path, &tiles(1, 9)).unwrap();
    assert_eq!(name_of(&path), 1);

    assert!(matches!(file::save(folder.path().join("studio"), &0u8), Err(Error::Io(_))));
    assert_eq!(files(&folder).len(), 1);
}

#[test]
fn a_large_file_that_is_no_save_is_refused_by_its_first_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("film.save");
    fs::File::create(&path).unwrap().set_len(900 << 20).unwrap();
    let memory = allocation_counter::measure(|| {
        assert!(matches!(file::load(&path, &mut 0u8), Err(Error::Foreign)));
    });
    assert!(memory.bytes_max < 100_000, "{memory:?}");
}
