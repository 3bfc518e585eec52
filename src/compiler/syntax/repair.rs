//! Mends a copy of the text where a stray quote or comment would make the rest of the file
//! unreadable. Every byte keeps its offset, so that spans into the copy are spans into the file.

use std::ops::Range;

use super::token::{Kind, Token};
use crate::compiler::diagnostic::{Diagnostic, Span};

/// No rule of the grammar takes this, so the statement that holds it is set aside.
pub const SPOILER: u8 = b'@';

#[derive(Default)]
pub struct Repairs {
    pub diagnostics: Vec<Diagnostic>,
    /// Where a syntax error would only be an echo of one of these.
    explained: Vec<Range<usize>>,
}

impl Repairs {
    pub fn report(&mut self, problem: Diagnostic, explains: Range<usize>) {
        if !self.has_enough() && !self.explains(&explains) {
            self.diagnostics.push(problem);
            self.explained.push(explains);
        }
    }

    pub fn has_enough(&self) -> bool {
        self.diagnostics.len() > crate::compiler::diagnostic::MAX_DIAGNOSTICS
    }

    pub fn explains(&self, range: &Range<usize>) -> bool {
        self.explained.iter().any(|known| known.start.max(range.start) < known.end.min(range.end))
    }
}

/// A copy of the text, made when it is first changed.
pub struct Patch<'a> {
    text: &'a str,
    bytes: Option<Vec<u8>>,
}

impl<'a> Patch<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, bytes: None }
    }

    pub fn bytes(&mut self) -> &mut Vec<u8> {
        self.bytes.get_or_insert_with(|| self.text.into())
    }

    /// Puts `first` and then spaces in place of whole characters.
    pub fn overwrite(&mut self, range: Range<usize>, first: u8) {
        let bytes = &mut self.bytes()[range];
        bytes.fill(b' ');
        bytes[0] = first;
    }

    /// Turns each of these ASCII characters into a space.
    pub fn erase(&mut self, range: Range<usize>, characters: &[u8]) {
        let bytes = self.bytes()[range].iter_mut();
        bytes.filter(|byte| characters.contains(byte)).for_each(|byte| *byte = b' ');
    }

    pub fn finish(self) -> Option<String> {
        self.bytes.map(|bytes| String::from_utf8(bytes).expect("whole characters were replaced"))
    }
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find(['\n', '\r']).map_or(text.len(), |length| from + length)
}

/// The mended text, if anything was wrong.
pub fn quotes_and_comments(text: &str, tokens: &[Token], repairs: &mut Repairs) -> Option<String> {
    let mut patch = Patch::of(text);
    let mut mended_until = 0;
    let mut hash_comment_end = None;
    for token in tokens {
        let start = token.span.start as usize;
        if start < mended_until {
            continue;
        }
        mended_until = match (token.kind, token.text) {
            (Kind::OpenComment, _) => {
                let problem = Diagnostic::error("this comment is never closed")
                    .at(Span::new(token.span.file, start..start + 2), "")
                    .help("end it with `*/`");
                repairs.report(problem, start..text.len());
                patch.erase(start..text.len(), b"\"/*()[]{};\n\r");
                patch.overwrite(start..start + 1, SPOILER);
                text.len()
            }
            (Kind::OpenString, _) => {
                let problem = Diagnostic::error("this string is never closed")
                    .at(token.span, "")
                    .help("end it with `\"` on the same line; a line break in it is written `\\n`");
                spoil_line(&mut patch, token, problem, repairs)
            }
            (Kind::Symbol, "#") => {
                let end = line_end(text, start);
                if hash_comment_end
                    .replace(end)
                    .is_none_or(|last| !text[last..start].trim().is_empty())
                {
                    repairs.report(hash_comment(&text[start..end], token.span), start..start);
                }
                patch.overwrite(start..end, b' ');
                end
            }
            (Kind::Symbol, "'" | "`" | "“" | "”" | "„" | "‘" | "’") => {
                other_quotes(&mut patch, token, repairs)
            }
            _ => continue,
        };
    }
    patch.finish()
}

fn hash_comment(line: &str, hash: Span) -> Diagnostic {
    let advice = match line {
        _ if line.starts_with("#include") => "a module is brought in with `import name;`",
        _ if line.starts_with("#define") => {
            "a constant is declared as `param n = 4;` or `let n = 4;`"
        }
        _ if line.starts_with("#[") => {
            "remove it: every value can already be copied, compared and printed"
        }
        _ => "a comment begins with `//`",
    };
    Diagnostic::error("`#` means nothing here").at(hash, "").help(advice)
}

/// Has the statement on this line set aside, and returns where the line ends.
fn spoil_line(
    patch: &mut Patch,
    from: &Token,
    problem: Diagnostic,
    repairs: &mut Repairs,
) -> usize {
    let line = from.span.start as usize..line_end(patch.text, from.span.start as usize);
    repairs.report(problem, line.clone());
    patch.erase(line.clone(), b"\"/");
    let width = from.text.chars().next().map_or(1, char::len_utf8);
    patch.overwrite(line.start..line.start + width, SPOILER);
    line.end
}

fn other_quotes(patch: &mut Patch, open: &Token, repairs: &mut Repairs) -> usize {
    let (start, inside) = (open.span.start as usize, open.span.end as usize);
    let is_curly = !open.text.is_ascii();
    let problem = Diagnostic::error(if is_curly {
        "a string needs straight quotes, and these are curly"
    } else {
        "a string needs double quotes"
    });
    let is_closer = |character: char| match open.text {
        "'" | "`" => open.text.starts_with(character),
        "‘" | "’" => matches!(character, '’' | '\''),
        _ => matches!(character, '”' | '“' | '"'),
    };
    let rest = patch.text[inside..].char_indices();
    let mut line = rest.take_while(|(_, character)| !matches!(character, '\n' | '\r'));
    let Some((length, closer)) = line.find(|(_, character)| is_closer(*character)) else {
        return spoil_line(
            patch,
            open,
            problem.at(open.span, "").help("write it as \"text\""),
            repairs,
        );
    };
    let end = inside + length + closer.len_utf8();
    let content = &patch.text[inside..inside + length];
    let advice = format!("write \"{}\"", if content.len() > 40 { "…" } else { content });
    repairs.report(problem.at(Span::new(open.span.file, start..end), "").help(advice), start..end);
    patch.overwrite(start..end, SPOILER);
    end
}
