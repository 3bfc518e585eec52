//! Makes several processes one MPI job, which shares out a run's workers or a sweep's runs.
//!
//! Only `library` calls MPI. The rest sees a `Connection`, so it is built and tested without an MPI
//! library, with threads for ranks.

mod agreement;
mod communicator;
mod fabric;
mod job;
#[cfg(feature = "mpi")]
mod library;
mod rounds;
mod sweep;
#[cfg(test)]
mod tests;

pub use agreement::Agreement;
pub use job::{Job, JobEnd, RankExit};

/// Makes this process a rank of the job that started it. The same thread must leave it.
pub fn join() -> Result<Job, String> {
    #[cfg(feature = "mpi")]
    let connection = library::open();
    #[cfg(not(feature = "mpi"))]
    let connection = Err("this dcopc was built without MPI\n\
        Install an MPI library and libclang (on Debian: libopenmpi-dev openmpi-bin libclang-dev),\n\
        and then, in dcopc's source folder: `cargo install --path . --features mpi`."
        .to_owned());
    connection.map(|connection| Job::over(connection, job::Affinity::here()))
}
