//! Converts between byte offsets and the protocol's positions, which count UTF-16 units within a
//! line.

use std::ops::Range;

use gen_lsp_types::{self as lsp, Position};

pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// The end of each character beyond ASCII, and by how much the bytes up to there outnumber
    /// the units. With it, a position costs the same on a line of any length.
    surplus: Vec<(usize, usize)>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let ends =
            text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        let wide = text.char_indices().filter(|(_, character)| !character.is_ascii());
        let surplus = wide.scan(0, |surplus, (at, character)| {
            *surplus += character.len_utf8() - character.len_utf16();
            Some((at + character.len_utf8(), *surplus))
        });
        Self { text, starts, surplus: surplus.collect() }
    }

    /// A position beyond its line means the line's end, and one beyond the text the text's end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        let before = self.text[start..].chars().take_while(|character| {
            units += character.len_utf16();
            units <= position.character as usize && !matches!(character, '\n' | '\r')
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|start| *start <= offset) - 1;
        let column = self.units_before(offset) - self.units_before(self.starts[line]);
        Position::new(line as u32, column as u32)
    }

    fn units_before(&self, offset: usize) -> usize {
        let wide = self.surplus.partition_point(|(end, _)| *end <= offset);
        offset - self.surplus[..wide].last().map_or(0, |(_, surplus)| *surplus)
    }

    pub fn range(&self, bytes: Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(bytes.start), self.position(bytes.end))
    }
}
