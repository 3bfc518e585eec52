//! A table as one object: a word with its number of variables, then its scope and its sizes in
//! half words, and then its cells. So it is freed, copied and sent as a list of numbers is.
#![allow(unsafe_code)]

use std::slice;

use dcop_problems::table::{Room, Table};

use super::{Heap, Layouts, Object, OutOfMemory, Ref, Shape};

impl<'a> Ref<'a> {
    #[inline]
    pub(crate) fn table(self) -> Table<'a> {
        debug_assert!(matches!(self.element().shape, Shape::TableWord));
        let variables = self.items::<u64>()[0] as usize;
        let (head, cells) = self.items::<f64>().split_at(1 + variables);
        // SAFETY: these words hold two numbers for each variable.
        let numbers = unsafe { slice::from_raw_parts(head[1..].as_ptr().cast(), 2 * variables) };
        let (scope, sizes) = numbers.split_at(variables);
        Table { scope, sizes, cells }
    }
}

/// A counted reference to a table.
pub(crate) struct HeldTable<'a>(Ref<'a>);

impl<'a> HeldTable<'a> {
    /// Another reference to one that exists.
    pub(crate) fn share(table: Ref<'a>) -> Self {
        // SAFETY: the handle's object is alive.
        unsafe { Object::retain(table.word()) };
        HeldTable(table)
    }

    /// Passes the reference on.
    #[inline]
    pub(crate) fn into_word(self) -> u64 {
        std::mem::ManuallyDrop::new(self).0.word()
    }

    #[inline]
    pub(crate) fn get(&self) -> Table<'_> {
        self.0.table()
    }
}

impl Drop for HeldTable<'_> {
    fn drop(&mut self) {
        // SAFETY: this gives up the reference that it holds.
        unsafe { Object::release(self.0.word()) }
    }
}

/// The only reference to a table whose cells are being written.
pub(crate) struct NewTable<'a>(HeldTable<'a>);

impl<'a> NewTable<'a> {
    #[inline(always)]
    pub(crate) fn new(
        heap: &mut Heap,
        layouts: &'a Layouts,
        (scope, sizes): (&[u32], &[u32]),
        cells: usize,
    ) -> Result<Self, OutOfMemory> {
        let (variables, head) = (scope.len(), 1 + scope.len());
        let object = heap.allocate(layouts.table_word(), cells.saturating_add(head))?;
        let sizes = &sizes[..variables];
        // SAFETY: the object is new, and all the words of its head are written here.
        unsafe {
            let first = object.extend(head).cast::<u64>();
            first.write(variables as u64);
            let halves = first.add(1).cast::<u32>();
            for (at, (&variable, &size)) in scope.iter().zip(sizes).enumerate() {
                halves.add(at).write(variable);
                halves.add(variables + at).write(size);
            }
        }
        Ok(NewTable(HeldTable(object)))
    }

    /// As `Ref::touch`.
    pub(crate) fn touch(&mut self, part: usize) -> bool {
        self.0.0.touch(part)
    }

    #[inline]
    pub(crate) fn finish(self) -> HeldTable<'a> {
        self.0
    }
}

impl Room for NewTable<'_> {
    #[inline]
    fn append(&mut self, cells: &[f64]) -> &mut [f64] {
        // SAFETY: nothing else refers to the object, and the new words are written here.
        unsafe {
            let first = self.0.0.extend(cells.len()).cast::<f64>();
            first.copy_from_nonoverlapping(cells.as_ptr(), cells.len());
            slice::from_raw_parts_mut(first, cells.len())
        }
    }

    #[inline]
    fn zeros(&mut self, count: usize) -> &mut [f64] {
        // SAFETY: as for `append`.
        unsafe {
            let first = self.0.0.extend(count).cast::<f64>();
            first.write_bytes(0, count);
            slice::from_raw_parts_mut(first, count)
        }
    }
}

/// As `ListMut`, for a table.
pub(crate) struct TableMut<'a>(&'a mut u64);

impl<'a> TableMut<'a> {
    /// # Safety
    /// As for `ListMut::new`.
    #[inline]
    pub(crate) unsafe fn new(word: &'a mut u64) -> Self {
        TableMut(word)
    }

    #[inline]
    fn object(&self) -> Object {
        // SAFETY: the word keeps the table alive until a method replaces it.
        unsafe { Object::from_word(*self.0) }
    }

    #[inline]
    pub(crate) fn get(&self) -> Table<'_> {
        self.object().table()
    }

    /// Its scope and sizes, and its cells, unless it is shared or history needs it as it is.
    #[inline]
    pub(crate) fn writable(&mut self, heap: &Heap) -> Option<([&[u32]; 2], &mut [f64])> {
        let object = heap.is_writable(self.object()).then(|| self.object())?;
        let Table { scope, sizes, cells } = object.table();
        let (first, count) = (object.address(1 + scope.len()).cast(), cells.len());
        // SAFETY: nothing else reads the table, and its cells lie apart from its head.
        Some(([scope, sizes], unsafe { slice::from_raw_parts_mut(first, count) }))
    }

    #[inline]
    pub(crate) fn replace(&mut self, heap: &Heap, table: HeldTable) {
        // SAFETY: the old reference is forgotten as it is given up.
        unsafe { heap.release(std::mem::replace(self.0, table.into_word())) };
    }
}
