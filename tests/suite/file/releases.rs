//! Three releases of a game take turns at one save, beside a model of what the player has earned.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use checkpoint_core::file::{self, Error, Format, Loaded};
use fastrand::Rng;

pub mod first {
    saved! { pub struct Game { pub gold: u32 } }
}

/// It adds a field and keeps the version, so the first release loads its saves.
pub mod second {
    saved! { pub struct Game { pub gold: u32, pub gems: u64 } }
}

mod third {
    saved! { #[checkpoint(version = 1)] pub struct Game { pub cents: u32, #[checkpoint(default)] pub gems: u64 } }
}

/// Gold and gems.
type Progress = (u32, u64);

fn load(release: u8, path: &Path) -> Result<(Progress, Loaded), Error> {
    let mut games = (
        first::Game { gold: 0 },
        second::Game { gold: 0, gems: 0 },
        third::Game { cents: 0, gems: 0 },
    );
    let format = Format::new().upgrade(1, "Game.cents", |old| Ok(old.get::<u32>("gold")? * 100));
    match release {
        1 => file::load(path, &mut games.0).map(|loaded| ((games.0.gold, 0), loaded)),
        2 => file::load(path, &mut games.1).map(|loaded| ((games.1.gold, games.1.gems), loaded)),
        _ => format
            .load(path, &mut games.2)
            .map(|loaded| ((games.2.cents / 100, games.2.gems), loaded)),
    }
}

fn save(release: u8, path: &Path, (gold, gems): Progress) -> Result<(), Error> {
    match release {
        1 => file::save(path, &first::Game { gold }),
        2 => file::save(path, &second::Game { gold, gems }),
        _ => file::save(path, &third::Game { cents: gold * 100, gems }),
    }
}

#[test]
fn no_progress_is_lost_between_upgrades_downgrades_and_damage() {
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("slot.save");
        // The release that wrote each of the save and its backup, and what it wrote.
        let mut latest: Option<(u8, Progress)> = None;
        let mut backup = None;
        let mut must_be_kept = BTreeSet::new();
        for turn in 1..=30 {
            let is_damaged = backup.is_some() && rng.u8(..6) == 0;
            if is_damaged {
                let mut bytes = fs::read(&path).unwrap();
                *rng.choice(&mut bytes).unwrap() ^= 1;
                fs::write(&path, bytes).unwrap();
                latest = backup;
            }

            let release = rng.u8(1..=3);
            let mut is_readable = true;
            match (load(release, &path), latest) {
                (Err(Error::NotFound), None) => {}
                (Err(Error::NewerGame { .. }), Some((3, progress))) if release < 3 => {
                    must_be_kept.insert(progress);
                    is_readable = false;
                }
                (Ok((progress, loaded)), Some((writer, (gold, gems)))) => {
                    assert_eq!(
                        progress,
                        (gold, if release == 1 { 0 } else { gems }),
                        "seed {seed}"
                    );
                    assert_eq!(loaded.damage.is_some(), is_damaged);
                    assert_eq!(loaded.set_aside.is_some(), release == 1 && writer == 2);
                    must_be_kept.extend(loaded.set_aside.map(|_| (gold, gems)));
                }
                other => panic!("seed {seed}: {other:?}"),
            }

            // Whatever became of the load, the next flag saves.
            let progress = (turn, if release == 1 { 0 } else { rng.u64(1..) });
            save(release, &path, progress).unwrap();
            if is_readable && !is_damaged {
                backup = latest;
            }
            latest = Some((release, progress));
        }

        let copy = tempfile::tempdir().unwrap();
        let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let on_disk = files.filter_map(|file| {
            let path = copy.path().join("copy");
            fs::copy(file, &path).unwrap();
            load(3, &path).ok().map(|(progress, _)| progress)
        });
        assert!(
            !must_be_kept.is_empty() && must_be_kept.is_subset(&on_disk.collect()),
            "seed {seed}"
        );
    }
}
