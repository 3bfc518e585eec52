//! Immortal objects: a program's literals and a run's globals. They carry no counts, so every
//! worker reads them at once.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::sync::Arc;

use super::{Layout, Object, Ref, Shape};

#[derive(Debug, Default)]
pub struct Statics {
    objects: Vec<u64>,
    /// Freeing a literal reads its layout.
    layouts: Vec<Arc<Layout>>,
}

impl Statics {
    /// A list or string whose elements hold no reference.
    pub fn literal(&mut self, element: &Arc<Layout>, bytes: &[u8]) -> u64 {
        assert!(element.references.is_empty() && !matches!(element.shape, Shape::TableWord));
        assert!(bytes.len().is_multiple_of(element.stride));
        assert!(!matches!(element.shape, Shape::Byte) || str::from_utf8(bytes).is_ok());
        let length = bytes.len() / element.stride;
        let object = Ref::allocate(element, length, 0);
        let object = object.expect("a literal is no larger than its source");
        self.layouts.push(element.clone());
        // SAFETY: the object is new, and gets whole elements that are valid.
        unsafe {
            object.push_bytes(bytes, length);
            self.adopt(object.word());
        }
        object.word()
    }

    /// Takes over a reference, and keeps all that it reaches until these statics are dropped.
    ///
    /// # Safety
    /// The word is null or a counted reference, to an object whose layouts outlive these statics.
    pub(crate) unsafe fn adopt(&mut self, word: u64) {
        let mut reached = vec![word];
        while let Some(word) = reached.pop() {
            if word != 0 && Object::from_word(word).make_immortal() {
                self.objects.push(word);
                Object::from_word(word).for_each_child(|child| reached.push(child));
            }
        }
    }
}

impl Drop for Statics {
    fn drop(&mut self) {
        // SAFETY: these objects are its own, and each is listed once.
        self.objects.iter().for_each(|&word| unsafe { Object::from_word(word).deallocate(None) });
    }
}
