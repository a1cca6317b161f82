//! A server under measurement.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::load::CLIENT;

/// The unit of `/proc/*/stat`, fixed by Linux's interface.
const TICK: Duration = Duration::from_millis(10);

pub struct Process {
    child: Child,
    pub base: String,
    pub started: Instant,
    /// From the start to the first successful answer.
    pub start_time: Duration,
}

impl Process {
    /// Adds `address_flag` with a free port, and waits until `ready_path` answers.
    pub async fn start(
        mut command: Command,
        address_flag: &str,
        ready_path: &str,
    ) -> anyhow::Result<Self> {
        let (address, started) =
            (TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string(), Instant::now());
        let child = command.args([address_flag, &address]).stdout(Stdio::null()).spawn();
        let child =
            child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let mut process =
            Self { child, base: format!("http://{address}"), started, start_time: Duration::ZERO };
        while !CLIENT
            .get(process.url(ready_path))
            .send()
            .await
            .is_ok_and(|answer| answer.status().is_success())
        {
            ensure!(
                process.child.try_wait()?.is_none(),
                "{} ended",
                command.get_program().display()
            );
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        process.start_time = started.elapsed();
        Ok(process)
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn cpu(&self) -> Duration {
        cpu_of(&self.child.id().to_string())
    }

    pub fn resident_mb(&self) -> u64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap_or(0) * 1024 / 1_000_000
    }

    /// Waits until the process is nearly idle, so that work left from loading is not measured.
    pub async fn settle(&self) {
        loop {
            let before = self.cpu();
            tokio::time::sleep(Duration::from_secs(1)).await;
            if self.cpu() - before <= 2 * TICK {
                return;
            }
        }
    }
}

/// Stops it as an operator would.
impl Drop for Process {
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.child.id().to_string()).status();
        let _ = self.child.wait();
    }
}

/// User and system time of a process, and of the children that it has waited for.
pub fn cpu_of(pid: &str) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    TICK * fields.skip(11).take(4).filter_map(|ticks| ticks.parse::<u32>().ok()).sum::<u32>()
}

/// The CPU of all processes of this name together.
pub fn cpu_of_all(name: &str) -> Duration {
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let is_named = |pid: &String| {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|found| found.trim() == name)
    };
    pids.filter(is_named).map(|pid| cpu_of(&pid)).sum()
}
