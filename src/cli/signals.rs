//! Ctrl-C, SIGTERM and SIGHUP. Each ends a run as a limit does, so its results are still written.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Done, Exit, output};

/// `timeout` and some launchers send one signal twice, to the process and to its group.
const ECHO: Duration = Duration::from_millis(200);

/// Each signal sets the flag. A second Ctrl-C exits at once.
pub fn catch(flag: &Arc<AtomicBool>) -> Done {
    let (interrupt, mut first) = (flag.clone(), None);
    let handler = move || {
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
            output::abandon(|| std::process::exit(Exit::Interrupted.code().into()));
        }
        interrupt.store(true, Relaxed);
    };
    ctrlc::set_handler(handler).map_err(|error| format!("cannot catch Ctrl-C: {error}"))?;
    #[cfg(unix)]
    termination::catch(flag.clone()).map_err(|error| format!("cannot catch signals: {error}"))?;
    Ok(())
}

/// Makes a write past `ulimit -f` an error like a full disk. Its signal would end the process, and
/// leave a temporary file behind.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

/// Ends the process by SIGTERM or SIGHUP if one has come, as whoever sent it expects.
pub fn honour_termination() {
    #[cfg(unix)]
    termination::honour();
}

#[cfg(unix)]
mod termination {
    use std::ffi::c_int;
    use std::sync::OnceLock;

    use signal_hook::consts::{SIGHUP, SIGTERM};
    use signal_hook::iterator::Signals;

    use super::{Arc, AtomicBool, Duration, Relaxed, output};

    /// How long the results may take, in case their reader has stalled.
    const NOTICE: Duration = Duration::from_secs(20);

    static FIRST: OnceLock<c_int> = OnceLock::new();

    pub fn catch(flag: Arc<AtomicBool>) -> std::io::Result<()> {
        // Under `nohup`, a run is meant to outlive its terminal.
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let mut signals = Signals::new(hangup.into_iter().chain([SIGTERM]))?;
        let wait = move || {
            let Some(signal) = signals.forever().next() else { return };
            FIRST.get_or_init(|| signal);
            flag.store(true, Relaxed);
            std::thread::sleep(NOTICE);
            output::abandon(honour);
        };
        std::thread::Builder::new().spawn(wait).map(drop)
    }

    pub fn honour() {
        if let Some(&signal) = FIRST.get() {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }

    #[allow(unsafe_code)]
    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    }
}
