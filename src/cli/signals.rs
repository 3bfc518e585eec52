//! Ctrl-C and SIGTERM. Each ends a run as a limit does, so that its results are still written.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Done, Exit};

/// `timeout` and some launchers send one signal twice, to the process and to its group.
const ECHO: Duration = Duration::from_millis(200);

/// Either signal sets the flag. A second Ctrl-C exits at once.
pub fn catch(flag: &Arc<AtomicBool>) -> Done {
    let (interrupt, mut first) = (flag.clone(), None);
    let handler = move || {
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
            std::process::exit(Exit::Interrupted.code().into());
        }
        interrupt.store(true, Relaxed);
    };
    ctrlc::set_handler(handler).map_err(|error| format!("cannot catch Ctrl-C: {error}"))?;
    #[cfg(unix)]
    termination::catch(flag.clone()).map_err(|error| format!("cannot catch SIGTERM: {error}"))?;
    Ok(())
}

/// Makes a write past `ulimit -f` an error like a full disk. Its signal would end the process, and
/// leave a temporary file behind.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

/// Ends the process by SIGTERM if that has come, as whoever sent it expects.
pub fn honour_termination() {
    #[cfg(unix)]
    termination::honour();
}

#[cfg(unix)]
mod termination {
    use signal_hook::consts::SIGTERM;
    use signal_hook::iterator::Signals;

    use super::{Arc, AtomicBool, Duration, Relaxed};

    /// How long the results may take, in case their reader has stalled.
    const NOTICE: Duration = Duration::from_secs(20);

    static HAS_COME: AtomicBool = AtomicBool::new(false);

    pub fn catch(flag: Arc<AtomicBool>) -> std::io::Result<()> {
        let mut signals = Signals::new([SIGTERM])?;
        let wait = move || {
            signals.forever().next();
            HAS_COME.store(true, Relaxed);
            flag.store(true, Relaxed);
            std::thread::sleep(NOTICE);
            honour();
        };
        std::thread::Builder::new().spawn(wait).map(drop)
    }

    pub fn honour() {
        if HAS_COME.load(Relaxed) {
            let _ = signal_hook::low_level::emulate_default_handler(SIGTERM);
        }
    }
}
