//! Two processes play a scripted duel over UDP on loopback, with delay and loss.
//!
//! The exit code is 0 only if every confirmed frame has the same checksum on both sides.
//! `--desync` makes one side go wrong, to show the diff that names the field.

mod game;
mod peer;
mod socket;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};

use checkpoint_core::file;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const FRAMES: usize = 600;

fn main() -> ExitCode {
    let mut arguments = pico_args::Arguments::from_env();
    let desync = arguments.contains("--desync");
    let result = match (arguments.opt_value_from_str("--player"), arguments.finish().is_empty()) {
        (Ok(Some(player @ (0 | 1))), true) => {
            peer::play(player, (desync && player == 1).then_some(FRAMES / 2))
        }
        (Ok(None), true) => referee(desync),
        _ => Err("usage: netplay [--desync]".into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// A player's process. See [`peer`] for what is said over its pipes.
struct Player {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Player {
    fn start(number: &str, desync: bool) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--player", number]).args(desync.then_some("--desync"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or("no pipe")?);
        Ok(Self { process, output })
    }

    fn line(&mut self) -> Result<String> {
        Ok(self.output.by_ref().lines().next().ok_or("a player quit early")??)
    }

    fn report(&mut self) -> Result<peer::Report> {
        drop(self.process.stdin.take());
        let mut bytes = Vec::new();
        self.output.read_to_end(&mut bytes)?;
        Ok(postcard::from_bytes(&bytes)?)
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn referee(desync: bool) -> Result<()> {
    let mut players = [Player::start("0", desync)?, Player::start("1", desync)?];
    for (from, to) in [(0, 1), (1, 0)] {
        let address = players[from].line()?;
        writeln!(players[to].process.stdin.as_ref().ok_or("no pipe")?, "{address}")?;
    }
    players.iter_mut().try_for_each(|player| player.line().map(drop))?;
    let [(first_rollbacks, first), (second_rollbacks, second)] =
        [players[0].report()?, players[1].report()?];
    println!("player 0 rolled back {first_rollbacks} times, and player 1 {second_rollbacks} times");

    match (0..FRAMES).find(|&frame| first[frame].0 != second[frame].0) {
        None => println!("all {FRAMES} confirmed frames have the same checksum on both sides"),
        Some(frame) => {
            let diff = file::dump(&first[frame].1)?.diff(&file::dump(&second[frame].1)?);
            return Err(format!("the players differ at frame {frame}:\n{diff}").into());
        }
    }
    Ok(())
}
