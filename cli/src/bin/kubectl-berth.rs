//! `kubectl berth`: kubectl finds its plugins by name, and this one runs the `berth` that is installed beside it.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let berth = env::current_exe().unwrap_or_default().with_file_name("berth");
    let error = Command::new(&berth).arg0("kubectl berth").args(env::args_os().skip(1)).exec();
    eprintln!("error: cannot run `{}`: {error}", berth.display());
    ExitCode::from(2)
}
