//! Shows a save file, or how two differ. It knows no game's types.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use checkpoint_core::file;
use checkpoint_core::inspect::Dump;

const USAGE: &str = "\
usage: saves show FILE           print every field and object
       saves sizes FILE          print the bytes by type and field
       saves diff BEFORE AFTER   print what differs, and exit with 1 if anything does";

fn open(path: &OsString) -> Result<(u32, Dump), String> {
    let opened =
        file::read(path).and_then(|bytes| Ok((file::version(&bytes)?, file::dump(&bytes)?)));
    opened.map_err(|error| format!("{}: {error}", path.display()))
}

/// What to print, and the exit code.
fn run(arguments: &[OsString]) -> Result<(String, u8), String> {
    Ok(match arguments {
        [help] if help == "-h" || help == "--help" => (format!("{USAGE}\n"), 0),
        [command, path] if command == "show" => {
            let (version, dump) = open(path)?;
            (format!("version {version} of {dump}"), 0)
        }
        [command, path] if command == "sizes" => (open(path)?.1.sizes().to_string(), 0),
        [command, before, after] if command == "diff" => {
            let diff = open(before)?.1.diff(&open(after)?.1);
            (diff.to_string(), u8::from(!diff.is_empty()))
        }
        _ => return Err(USAGE.into()),
    })
}

fn main() -> ExitCode {
    let outcome = run(&Vec::from_iter(env::args_os().skip(1))).and_then(|(text, code)| {
        match io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.to_string()),
            _ => Ok(code),
        }
    });
    outcome.inspect_err(|message| eprintln!("{message}")).unwrap_or(2).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_shown_and_compared() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second, missing] = ["1", "2", "3"].map(|name| folder.path().join(name));
        file::save(&first, &(1u8, true)).unwrap();
        file::save(&second, &(2u8, true)).unwrap();
        let run = |command: &str, paths: &[&std::path::Path]| {
            run(&Vec::from_iter(
                [command.into()].into_iter().chain(paths.iter().map(OsString::from)),
            ))
        };
        assert_eq!(
            run("show", &[&first]),
            Ok(("version 0 of (u8, bool)\n0: 1\n1: true\n".into(), 0))
        );
        assert_eq!(run("diff", &[&first, &second]), Ok(("0: 1 -> 2\n".into(), 1)));
        assert_eq!(run("diff", &[&first, &first]), Ok((String::new(), 0)));
        assert!(run("sizes", &[&missing]).unwrap_err().ends_with("3: there is no save file"));
    }
}
