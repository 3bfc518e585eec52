//! Many short lists in one allocation.

use std::ops::Index;

#[derive(Hash)]
pub(super) struct Lists<T> {
    /// Where each list starts, and then where the last ends.
    bounds: Vec<usize>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len());
    }
}

impl Lists<u32> {
    /// For each number below `count`, the ascending indices of the lists that hold it.
    pub fn inverted(&self, count: usize) -> Self {
        let mut bounds = vec![0; count + 1];
        for &item in &self.items {
            bounds[item as usize] += 1;
        }
        for index in 0..count {
            bounds[index + 1] += bounds[index];
        }
        // Each bound now marks its list's end. Filling from the back moves it to the start.
        let mut items = vec![0; self.items.len()];
        for index in (0..self.len()).rev() {
            for &item in &self[index] {
                bounds[item as usize] -= 1;
                items[bounds[item as usize]] = index as u32;
            }
        }
        Self { bounds, items }
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, index: usize) -> &[T] {
        &self.items[self.bounds[index]..self.bounds[index + 1]]
    }
}
