//! One player's process.
//!
//! It prints its address, reads the other's, plays, and prints `done`. It goes on answering the
//! other until its input is closed, and then writes its [`Report`].

use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use checkpoint_core::{file, inspect, rollback};
use ggrs::{GgrsRequest, PlayerType, SessionBuilder, SessionState};

use crate::game::{Duel, script};
use crate::socket::BadSocket;
use crate::{FRAMES, Result};

/// Four times the usual speed.
const TICK: Duration = Duration::from_millis(4);
const PATIENCE: Duration = Duration::from_secs(60);

/// The number of rollbacks, and each frame's checksum and state as they were last played.
pub type Report = (usize, Vec<(u64, Vec<u8>)>);

struct Match;

impl ggrs::Config for Match {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = rollback::State<Duel>;
    type Address = SocketAddr;
}

pub fn play(me: usize, fault: Option<usize>) -> Result<()> {
    let (socket, address) = BadSocket::bind(me as u64)?;
    println!("{address}");
    let other = io::stdin().lines().next().ok_or("no address came")??.parse()?;
    let mut session = SessionBuilder::<Match>::new()
        .add_player(PlayerType::Local, me)?
        .add_player(PlayerType::Remote(other), 1 - me)?
        .with_disconnect_timeout(PATIENCE)
        .start_p2p_session(socket)?;

    let (mut duel, (mut rollbacks, mut frames), start) =
        (Duel::default(), Report::default(), Instant::now());
    duel.fault = fault;
    let mut progress = rollback::Progress::default();
    while session.current_state() != SessionState::Running
        || session.confirmed_frame().min(session.current_frame()) < FRAMES as i32
    {
        if start.elapsed() > PATIENCE {
            return Err("the other player stopped answering".into());
        }
        thread::sleep(TICK);
        if session.current_state() != SessionState::Running {
            session.poll_remote_clients();
            continue;
        }
        session.add_local_input(me, script(me, session.current_frame()))?;
        let requests = session.advance_frame()?;
        rollbacks += requests
            .iter()
            .filter(|request| matches!(request, GgrsRequest::LoadGameState { .. }))
            .count();

        rollback::serve(requests, &mut progress, &mut duel, |duel, step| {
            frames.truncate(duel.frame);
            duel.advance(step.inputs);
            frames.push(evidence(duel).expect("a duel is small, and all its fields have bytes"));
        })?;
    }

    println!("done");
    let dismissal = thread::spawn(|| io::stdin().read_to_end(&mut Vec::new()));
    while !dismissal.is_finished() {
        session.poll_remote_clients();
        thread::sleep(TICK);
    }
    frames.truncate(FRAMES);
    io::stdout().write_all(&postcard::to_allocvec(&(rollbacks, frames))?)?;
    Ok(io::stdout().flush()?)
}

fn evidence(duel: &Duel) -> Result<(u64, Vec<u8>)> {
    Ok((inspect::checksum(duel)?, file::to_bytes(duel)?))
}
