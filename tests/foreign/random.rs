//! Random number generators, with and without `Clone`.

use checkpoint_core::{Checkpoint, Convert, Snapshot};
use rand::rngs::{ChaCha12Rng, SmallRng, StdRng};
use rand::{Rng, SeedableRng};

/// `StdRng` shows nothing of its state, so this counts what is drawn from it.
struct Counted {
    rng: StdRng,
    seed: u64,
    draws: u64,
}

impl Counted {
    fn draw(&mut self) -> u32 {
        self.draws += 1;
        self.rng.next_u32()
    }
}

struct Replay;

impl Convert<Counted> for Replay {
    type State = (u64, u64);

    fn to_state(counted: &Counted) -> (u64, u64) {
        (counted.seed, counted.draws)
    }

    fn from_state((seed, draws): (u64, u64)) -> Counted {
        let mut counted = Counted { rng: StdRng::seed_from_u64(seed), seed, draws: 0 };
        (0..draws).for_each(|_| _ = counted.draw());
        counted
    }
}

/// `ChaCha12Rng` is the generator inside `StdRng`, and can say where it is.
struct Position;

impl Convert<ChaCha12Rng> for Position {
    type State = ([u8; 32], u64, u128);

    fn to_state(rng: &ChaCha12Rng) -> Self::State {
        (rng.get_seed(), rng.get_stream(), rng.get_word_pos())
    }

    fn from_state((seed, stream, position): Self::State) -> ChaCha12Rng {
        let mut rng = ChaCha12Rng::from_seed(seed);
        rng.set_stream(stream);
        rng.set_word_pos(position);
        rng
    }
}

#[derive(Checkpoint)]
struct Dice {
    #[checkpoint(clone)]
    small: SmallRng,
    #[checkpoint(with = Replay)]
    standard: Counted,
    #[checkpoint(with = Position)]
    chacha: ChaCha12Rng,
}

impl Dice {
    fn roll<const N: usize>(&mut self) -> [[u32; 3]; N] {
        [(); N].map(|()| [self.small.next_u32(), self.standard.draw(), self.chacha.next_u32()])
    }
}

#[test]
fn the_same_five_numbers_follow_a_restore() {
    let mut dice = Dice {
        small: SmallRng::seed_from_u64(7),
        standard: Replay::from_state((7, 0)),
        chacha: ChaCha12Rng::seed_from_u64(7),
    };
    dice.roll::<2>();
    let flag = Snapshot::of(&dice);
    let rolls = dice.roll::<5>();
    flag.restore(&mut dice).unwrap();
    assert_eq!(dice.roll::<5>(), rolls);
    assert!(rolls.iter().all(|[_, standard, chacha]| standard == chacha));
}
