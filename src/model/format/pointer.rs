//! A place in a document, which costs nothing until it is written as a JSON pointer (RFC 6901).

use std::fmt::{self, Write};

/// A place in a document, as a chain of steps from its root.
#[derive(Clone, Copy, Debug)]
pub enum Pointer<'a> {
    Root,
    Member(&'a Pointer<'a>, &'a str),
    Element(&'a Pointer<'a>, usize),
}

impl<'a> Pointer<'a> {
    /// Returns the place of a member of this object.
    pub fn member(&'a self, name: &'a str) -> Self {
        Self::Member(self, name)
    }

    /// Returns the place of an element of this array.
    pub fn element(&'a self, index: usize) -> Self {
        Self::Element(self, index)
    }

    /// Returns the member's name, if this points at a member.
    pub fn name(&self) -> Option<&'a str> {
        if let Self::Member(_, name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for Pointer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Element(parent, index) => write!(out, "{parent}/{index}"),
            Self::Member(parent, name) => {
                write!(out, "{parent}/")?;
                name.chars().try_for_each(|character| match character {
                    '~' => out.write_str("~0"),
                    '/' => out.write_str("~1"),
                    other => out.write_char(other),
                })
            }
        }
    }
}
