//! Serving GGRS.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use checkpoint_core::inspect::checksum;
use checkpoint_core::{Checkpoint, Pool, Registry, rollback};
use ggrs::{GgrsError, GgrsRequest, InputStatus, Message, PlayerType, SessionBuilder};

#[derive(Checkpoint, Default)]
struct Game {
    #[checkpoint]
    shots: Pool<u8>,
    #[checkpoint]
    world: Registry,
    /// When set, counts frames behind the snapshots' back.
    forgotten: Option<u8>,
}

impl Game {
    fn advance(&mut self, inputs: &[(u8, InputStatus)]) {
        self.forgotten = self.forgotten.map(|count| count.wrapping_add(1));
        self.shots
            .extend(inputs.iter().map(|&(input, _)| 1 + (input ^ self.forgotten.unwrap_or(0)) % 5));
        self.shots.retain_mut(|life| (*life -= 1, *life > 0).1);
        let crater = self.world.spawn(self.shots.len());
        self.world.spawn_child(crater, inputs[1].0);
        if self.world.len() > 20 {
            let oldest = self.world.roots().next().unwrap();
            self.world.destroy(oldest);
        }
    }
}

struct Match;

impl ggrs::Config for Match {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = rollback::State<Game>;
    type Address = usize;
}

fn input(player: usize, frame: i32) -> u8 {
    (frame % 35 * (player as i32 + 2) / 3) as u8
}

/// Returns the allocations made while serving the last hundred frames.
fn sync_test(mut game: Game) -> Result<u64, GgrsError> {
    let mut session =
        SessionBuilder::<Match>::new().with_check_distance(7).start_synctest_session()?;
    let mut allocations = 0;
    let mut progress = rollback::Progress::default();
    for frame in 0..500 {
        (0..2).try_for_each(|player| session.add_local_input(player, input(player, frame)))?;
        let requests = session.advance_frame()?;
        let served = allocation_counter::measure(|| {
            rollback::serve(requests, &mut progress, &mut game, |game, step| {
                game.advance(step.inputs)
            })
            .unwrap()
        });
        allocations += if frame < 400 { 0 } else { served.count_total };
    }
    Ok(allocations)
}

#[test]
fn a_sync_test_passes_and_allocates_nothing_when_warm() {
    assert_eq!(sync_test(Game::default()), Ok(0));
}

#[test]
fn a_sync_test_catches_forgotten_state() {
    let result = sync_test(Game { forgotten: Some(0), ..Game::default() });
    assert!(matches!(result, Err(GgrsError::MismatchedChecksum { .. })));
}

type Mailboxes = Rc<RefCell<[VecDeque<Message>; 2]>>;

/// Delivers in bursts, so that a peer predicts several frames in between.
struct Wire {
    me: usize,
    mailboxes: Mailboxes,
    polls: u32,
}

impl ggrs::NonBlockingSocket<usize> for Wire {
    fn send_to(&mut self, message: &Message, to: &usize) {
        self.mailboxes.borrow_mut()[*to].push_back(message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        self.polls += 1;
        let mailbox = &mut self.mailboxes.borrow_mut()[self.me];
        let due = if self.polls.is_multiple_of(5) { mailbox.len() } else { 0 };
        mailbox.drain(..due).map(|message| (1 - self.me, message)).collect()
    }
}

#[test]
fn peers_with_sparse_saving_end_as_a_straight_run_does() {
    const LAST_CHANGE: i32 = 100;
    let input = |player, frame: i32| input(player, frame.min(LAST_CHANGE));
    let mailboxes = Mailboxes::default();
    let mut peers = [0, 1].map(|me| {
        let builder = SessionBuilder::<Match>::new().with_sparse_saving_mode(true);
        let builder = builder
            .add_player(PlayerType::Local, me)
            .unwrap()
            .add_player(PlayerType::Remote(1 - me), 1 - me)
            .unwrap();
        (
            builder.start_p2p_session(Wire { me, mailboxes: mailboxes.clone(), polls: 0 }).unwrap(),
            Game::default(),
            0,
            rollback::Progress::default(),
            Vec::new(),
        )
    });
    for _ in 0..300 {
        for (me, (session, game, loads, progress, heard)) in peers.iter_mut().enumerate() {
            session.add_local_input(me, input(me, session.current_frame())).unwrap();
            let requests = match session.advance_frame() {
                Err(GgrsError::NotSynchronized) => continue,
                requests => requests.unwrap(),
            };
            *loads += requests
                .iter()
                .filter(|request| matches!(request, GgrsRequest::LoadGameState { .. }))
                .count();
            let advance = |game: &mut Game, step: rollback::Step<'_, u8>| {
                game.advance(step.inputs);
                heard.extend((!step.is_rerun).then_some(step.frame));
            };
            rollback::serve(requests, progress, game, advance).unwrap();
        }
    }
    for (session, game, loads, _, heard) in &peers {
        assert!(heard.iter().copied().eq(0..session.current_frame()));
        assert!(session.confirmed_frame() > LAST_CHANGE && *loads > 10);
        let mut straight = Game::default();
        for frame in 0..session.current_frame() {
            straight.advance(&[0, 1].map(|player| (input(player, frame), InputStatus::Confirmed)));
        }
        assert_eq!(checksum(game).unwrap(), checksum(&straight).unwrap());
    }
}
