//! The one structure that worker threads share: words for one reader from any writer.

use std::sync::PoisonError;
use std::time::Duration;

use super::sync::atomic::AtomicBool;
use super::sync::atomic::Ordering::Relaxed;
use super::sync::{Condvar, Mutex, MutexGuard};

#[derive(Default)]
pub struct Inbox {
    /// A hint that spares the reader the lock. The lock alone orders the words.
    has_words: Apart<AtomicBool>,
    contents: Mutex<Contents>,
    filled: Condvar,
}

/// On cache lines of its own, so that a spinning reader does not slow the writer's lock.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Contents {
    words: Vec<u64>,
    reader_sleeps: bool,
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, words: &[u64]) {
        let mut contents = self.lock();
        contents.words.extend_from_slice(words);
        self.has_words.0.store(true, Relaxed);
        let wakes = std::mem::take(&mut contents.reader_sleeps);
        drop(contents);
        if wakes {
            self.filled.notify_one();
        }
    }

    pub fn has_words(&self) -> bool {
        self.has_words.0.load(Relaxed)
    }

    pub fn take(&self, into: &mut Vec<u64>) {
        if self.has_words() {
            let mut contents = self.lock();
            self.has_words.0.store(false, Relaxed);
            if into.is_empty() {
                std::mem::swap(into, &mut contents.words);
            } else {
                into.append(&mut contents.words);
            }
        }
    }

    pub fn sleep(&self, patience: Duration) {
        let mut contents = self.lock();
        if contents.words.is_empty() {
            contents.reader_sleeps = true;
            let woken = self.filled.wait_timeout(contents, patience);
            woken.unwrap_or_else(PoisonError::into_inner).0.reader_sleeps = false;
        }
    }
}
