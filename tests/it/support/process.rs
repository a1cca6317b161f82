use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{ADMIN_TOKEN, User};

/// The binary under test, unaffected by the caller's own settings.
pub fn agentdex() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentdex"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AGENTDEX_")) {
        command.env_remove(name);
    }
    command
}

/// A real `agentdex serve`, killed with SIGKILL when dropped.
pub struct Process {
    child: Child,
    pub admin: User,
}

impl Process {
    pub fn serve(data_dir: &Path, arguments: &[&str]) -> Self {
        let mut command = agentdex();
        command.args([
            "serve",
            "--listen=127.0.0.1:0",
            "--no-semantic",
            "--only-allowed",
            "--allow=127.0.0.0/8",
            "--log=error",
        ]);
        command
            .args(["--admin-token", ADMIN_TOKEN])
            .arg("--data-dir")
            .arg(data_dir)
            .args(arguments);
        Self::run(command)
    }

    /// Returns once the registry has printed its address.
    pub fn run(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let base = line
            .split_whitespace()
            .find(|word| word.starts_with("http"))
            .expect("it did not start");
        Self { admin: User::anonymous(base.trim_end_matches('/')).with_token(ADMIN_TOKEN), child }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
