//! Times a save, a restore and the frames around them. All figures are microseconds.

use checkpoint_bevy::CheckpointCommands;
use checkpoint_bevy_bench::{
    Contender, Floor, Ggrs, Level, Level20, Ours, Reflection, SIZES, Samples,
};

/// What is in a level, and how much of it moves between a save and a restore.
#[derive(Clone, Copy)]
struct Case {
    entities: usize,
    percent_moved: usize,
    scenery: usize,
    /// Whether the trees are all under one root.
    gathered: bool,
}

/// The first save, then the medians of a save, a restore and the frame after it.
fn measure(mut contender: impl Contender, case: Case) -> [f64; 4] {
    let [mut first, mut save, mut restore, mut frame] = <[Samples; 4]>::default();
    if case.gathered {
        contender.level().gather();
    }
    contender.level().add_scenery(case.scenery);
    first.time(|| contender.save());
    for _ in 0..(1_000_000 / (case.entities + case.scenery)).clamp(21, 201) {
        contender.level().play(case.percent_moved);
        contender.level().frame();
        save.time(|| contender.save());
        contender.after_save();
        let saved = contender.level().digest();

        contender.level().play(case.percent_moved);
        contender.level().frame();
        restore.time(|| contender.restore());
        frame.time(|| contender.level().frame());
        assert_eq!(contender.level().digest(), saved);
    }
    [first, save, restore, frame].map(Samples::median)
}

fn compare(label: &str, case: Case) {
    let ours = measure(Ours::new(case.entities), case);
    println!(
        "| {label} | checkpoint-bevy | {} |",
        ours.map(|time| format!("{time:.0}")).join(" | ")
    );
    let mut peers = vec![
        ("the same, with `despawn`", measure(Ours::despawning(case.entities), case)),
        ("bevy_ggrs", measure(Ggrs::new(case.entities), case)),
    ];
    // These two know nothing of a root above the trees.
    if !case.gathered {
        peers.push(("reflection", measure(Reflection::new(case.entities), case)));
        peers.push(("floor", measure(Floor::new(case.entities), case)));
    }
    for (name, times) in peers {
        let cell = |i: usize| format!("{:.0} ({:.1}x)", times[i], times[i] / ours[i]);
        println!("| | {name} | {} |", [0, 1, 2, 3].map(cell).join(" | "));
    }
}

/// The median frame that takes no checkpoint, without the plugin and with it, taking turns.
fn ordinary_frames(entities: usize, playing: bool) -> String {
    let (mut plain, mut ours) = (Level20::plain(entities), Ours::new(entities));
    ours.save();
    let mut samples = <[Samples; 2]>::default();
    for _ in 0..101 {
        let levels: [&mut dyn Level; 2] = [&mut plain, ours.level()];
        for (level, samples) in levels.into_iter().zip(&mut samples) {
            samples.time(|| {
                if playing {
                    level.play(10);
                }
                level.frame();
            });
        }
    }
    samples.map(|samples| format!("{:.1}", samples.median())).join(" | ")
}

/// The medians of recording a frame, and of rewinding by one.
fn rewinding(entities: usize) -> String {
    let (mut ours, [mut record, mut rewind]) = (Ours::new(entities), <[Samples; 2]>::default());
    ours.world().record_frame();
    let first = ours.level().digest();
    for _ in 0..51 {
        ours.level().play(10);
        ours.level().frame();
        record.time(|| ours.world().record_frame());
    }
    for _ in 0..51 {
        rewind.time(|| ours.world().rewind(1).unwrap());
        ours.level().frame();
    }
    assert_eq!(ours.level().digest(), first);
    format!("{:.0} | {:.0}", record.median(), rewind.median())
}

fn main() {
    println!("| Entities | Library | First save | Save | Restore | Next frame |");
    println!("|---|---|--:|--:|--:|--:|");
    let usual = |entities| Case { entities, percent_moved: 10, scenery: 0, gathered: false };
    SIZES.into_iter().for_each(|entities| compare(&entities.to_string(), usual(entities)));
    compare("10000, all moved", Case { percent_moved: 100, ..usual(10_000) });
    compare("10000 under one root", Case { gathered: true, ..usual(10_000) });
    compare("1000 among 10000", Case { scenery: 9_000, ..usual(1_000) });
    compare("1000 among 100000", Case { scenery: 99_000, ..usual(1_000) });

    println!(
        "\n| Entities | Still, no plugin | Still, plugin | Playing, no plugin | Playing, plugin |"
    );
    println!("|--:|--:|--:|--:|--:|");
    for entities in SIZES {
        let [still, playing] = [false, true].map(|playing| ordinary_frames(entities, playing));
        println!("| {entities} | {still} | {playing} |");
    }

    println!("\n| Entities | `record_frame` | `rewind(1)` |\n|--:|--:|--:|");
    SIZES.into_iter().for_each(|entities| println!("| {entities} | {} |", rewinding(entities)));
}
