//! How much memory a run may take when nobody has said, and how much the process took.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// Four fifths of the machine's memory, or of the process's cgroup if that allows less, and
/// at most two fifths of its address space.
pub fn default_limit() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let cgroup = about_this_process(|process| Some(process.cgroup_limits()?.total_memory));
    let physical = system.total_memory().min(cgroup.unwrap_or(u64::MAX)) / 5 * 4;
    Some(physical.min(address_space() / 5 * 2))
}

/// What `ulimit -v` allows. Stacks, reserves and growing vectors take much of it unused.
#[cfg(unix)]
fn address_space() -> u64 {
    rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX)
}

#[cfg(not(unix))]
fn address_space() -> u64 {
    u64::MAX
}

/// Returns freed memory to the system now. The allocator would keep it resident for a while, and
/// it would count against the next run.
#[allow(unsafe_code)]
pub fn give_back() {
    // SAFETY: it takes no pointer, and may be called at any time.
    unsafe { libmimalloc_sys::mi_collect(true) }
}

/// The bytes that are resident now.
pub fn resident() -> Option<u64> {
    about_this_process(|process| Some(process.memory()))
}

/// The most bytes that have been resident at once. `getrusage` would count those of the program
/// that started this one as well.
#[cfg(target_os = "linux")]
pub fn peak() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}

/// The bytes resident now, which is all that other systems tell through one interface.
#[cfg(not(target_os = "linux"))]
pub fn peak() -> Option<u64> {
    resident()
}

fn about_this_process(read: impl FnOnce(&Process) -> Option<u64>) -> Option<u64> {
    let pid = sysinfo::get_current_pid().ok()?;
    let mut system = System::new().ok()?;
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    read(system.process(pid)?)
}
