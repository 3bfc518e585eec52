//! Python's tokens, indentation included.

use pest::unicode::XID_CONTINUE;

use super::SyntaxError;
use crate::formats::source::{columns, quoted};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'t> {
    /// A name, a keyword or a mark.
    Word(&'t str),
    Int(i128),
    Float(f64),
    Text(String),
    Newline,
    Indent,
    Dedent,
    End,
}

/// Longer marks come before their prefixes.
const MARKS: [&str; 45] = [
    "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "->", "+", "-", "*", "/", "%", "&", "|", "^", "~", "<", ">", "=",
    "(", ")", "[", "]", "{", "}", ",", ":=", ":", ";", ".", "@",
];

pub(super) fn is_name_start(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn is_name_part(c: char) -> bool {
    // Accents and vowel signs may be characters of their own.
    c.is_alphanumeric() || XID_CONTINUE(c)
}

/// Each token with its line, counted from 0. Without `layout`, line breaks and indentation mean
/// nothing.
pub(super) fn tokens(text: &str, layout: bool) -> Result<Vec<(Token<'_>, usize)>, SyntaxError> {
    let mut lexer =
        Lexer { rest: text, line: 0, brackets: 0, indents: Vec::new(), tokens: Vec::new() };
    match lexer.run(layout) {
        Ok(()) => Ok(lexer.tokens),
        Err(cause) => Err(SyntaxError { line: lexer.line, cause }),
    }
}

struct Lexer<'t> {
    rest: &'t str,
    line: usize,
    brackets: usize,
    /// Each open block's columns, and its count of blanks and tabs.
    indents: Vec<(usize, usize)>,
    tokens: Vec<(Token<'t>, usize)>,
}

impl<'t> Lexer<'t> {
    fn run(&mut self, layout: bool) -> Result<(), String> {
        let mut line_has_token = false;
        loop {
            let blanks = self.take_while(|c| c.is_whitespace() && c != '\n');
            if self.rest.starts_with('#') {
                self.take_while(|c| c != '\n');
            }
            if self.skip("\\\n") {
                self.line += 1;
            } else if self.rest.is_empty() || self.rest.starts_with('\n') {
                if layout && self.brackets == 0 && std::mem::take(&mut line_has_token) {
                    self.push(Token::Newline);
                }
                if !self.skip("\n") {
                    break;
                }
                self.line += 1;
            } else {
                if layout && !std::mem::replace(&mut line_has_token, true) {
                    self.indent(blanks)?;
                }
                let token = self.token()?;
                self.push(token);
            }
        }
        self.line = self.tokens.last().map_or(0, |last| last.1);
        (1..self.indents.len()).for_each(|_| self.push(Token::Dedent));
        self.push(Token::End);
        Ok(())
    }

    fn push(&mut self, token: Token<'t>) {
        self.tokens.push((token, self.line));
    }

    fn take(&mut self, bytes: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn indent(&mut self, blanks: &str) -> Result<(), String> {
        const TAB_STOP: usize = 8;
        let (width, count) = (columns(blanks, TAB_STOP), blanks.chars().count());
        // As in Python 3, no block may depend on how wide a tab is.
        let enclosing = self.indents.iter().rfind(|block| block.0 <= width);
        if enclosing.is_some_and(|block| block.0.cmp(&width) != block.1.cmp(&count)) {
            return Err("tabs and blanks are mixed: indent with blanks alone".into());
        }
        if self.indents.last().is_none_or(|current| width > current.0) {
            if !self.indents.is_empty() {
                self.push(Token::Indent);
            }
            self.indents.push((width, count));
        }
        while self.indents.pop_if(|current| current.0 > width).is_some() {
            self.push(Token::Dedent);
        }
        if self.indents.last() == Some(&(width, count)) {
            Ok(())
        } else {
            Err("the indentation matches no outer block".into())
        }
    }

    fn token(&mut self) -> Result<Token<'t>, String> {
        if self
            .rest
            .strip_prefix('.')
            .unwrap_or(self.rest)
            .starts_with(|c: char| c.is_ascii_digit())
        {
            return self.number();
        }
        if self.rest.starts_with(is_name_start) {
            let name = self.take_while(is_name_part);
            if self.rest.starts_with(['"', '\'']) && ["f", "r", "b", "u"].contains(&name) {
                return Err(format!("strings with the prefix `{name}` are not supported"));
            }
            return Ok(Token::Word(name));
        }
        if let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| self.skip(quote))
        {
            return self.text(quote);
        }
        let Some(mark) = MARKS.into_iter().find(|mark| self.skip(mark)) else {
            return Err(format!(
                "{} has no meaning in Python",
                quoted(&self.rest[..self.rest.ceil_char_boundary(1)])
            ));
        };
        match mark {
            "(" | "[" | "{" => self.brackets += 1,
            ")" | "]" | "}" => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
        Ok(Token::Word(mark))
    }

    fn number(&mut self) -> Result<Token<'t>, String> {
        let start = self.rest;
        let radix = [("0x", 16), ("0X", 16), ("0o", 8), ("0O", 8), ("0b", 2), ("0B", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| self.skip(prefix).then_some(radix));
        let digits = |radix| move |c: char| c.is_digit(radix) || c == '_';
        let whole = self.take_while(digits(radix.unwrap_or(10)));
        let mut real = radix.is_none() && self.skip(".");
        if real {
            self.take_while(digits(10));
        }
        // An `e` may also start `else`, as in `1if x else 0`.
        if let Some(exponent) = self
            .rest
            .strip_prefix(['e', 'E'])
            .map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest))
            && radix.is_none()
            && exponent.starts_with(|c: char| c.is_ascii_digit())
        {
            (real, self.rest) = (true, exponent);
            self.take_while(digits(10));
        }
        let written = &start[..start.len() - self.rest.len()];
        let token = match real {
            true => written.replace('_', "").parse().ok().map(Token::Float),
            false => i128::from_str_radix(&whole.replace('_', ""), radix.unwrap_or(10))
                .ok()
                .map(Token::Int),
        };
        token.ok_or_else(|| {
            format!("{} is neither a float nor an integer of 128 bits", quoted(written))
        })
    }

    fn text(&mut self, quote: &str) -> Result<Token<'t>, String> {
        let mut text = String::new();
        while !self.skip(quote) {
            let escaped = self.skip("\\");
            let next =
                self.rest.chars().next().filter(|&c| c != '\n' || escaped || quote.len() > 1);
            let next = next.ok_or("a string lacks its closing quote")?;
            self.take(next.len_utf8());
            self.line += usize::from(next == '\n');
            match next {
                _ if !escaped => text.push(next),
                '\n' => {}
                'n' => text.push('\n'),
                't' => text.push('\t'),
                'r' => text.push('\r'),
                '\\' | '\'' | '"' => text.push(next),
                'x' | 'u' | 'U' | 'N' | 'a' | 'b' | 'f' | 'v' | '0'..='7' => {
                    return Err(format!("the escape `\\{next}` is not supported"));
                }
                _ => text.extend(['\\', next]),
            }
        }
        Ok(Token::Text(text))
    }
}
