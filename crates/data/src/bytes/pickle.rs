//! Reads the pickles that Planetoid and the Open Graph Benchmark were published in, as data.
//!
//! A class is only its name, and an object is the record of how it would be built. Nothing is
//! looked up or called. The crates that read pickles drop that record, which holds the arrays.

use std::{borrow::Cow, collections::HashMap};

/// Values refer to each other by position, so sharing and cycles cost nothing.
pub(crate) type Ref = usize;

#[derive(Debug)]
pub(crate) enum Value<'a> {
    None,
    Int(i64),
    Bytes(&'a [u8]),
    /// A list or a tuple.
    Sequence(Vec<Ref>),
    /// A dict, or an object with its constructor's arguments, its state and its items.
    Object {
        class: &'a [u8],
        arguments: Option<Ref>,
        state: Option<Ref>,
        items: Vec<(Ref, Ref)>,
    },
}

pub(crate) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    pub root: Ref,
    /// What follows it in the file.
    pub rest: &'a [u8],
}

struct Machine<'a> {
    rest: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Ref>,
    marks: Vec<usize>,
    memo: HashMap<usize, Ref>,
}

type Step<T> = Result<T, &'static str>;

const MALFORMED: &str = "is not a well-formed pickle";
const TRUNCATED: &str = "is truncated";

impl<'a> Machine<'a> {
    fn take(&mut self, length: usize) -> Step<&'a [u8]> {
        self.rest.split_off(..length).ok_or(TRUNCATED)
    }

    fn unsigned(&mut self, bytes: usize) -> Step<usize> {
        Ok(self.take(bytes)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    fn line(&mut self) -> Step<&'a [u8]> {
        let length = self.rest.iter().position(|&byte| byte == b'\n').ok_or(TRUNCATED)?;
        Ok(&self.take(length + 1)?[..length])
    }

    fn pop(&mut self, count: usize) -> Step<Vec<Ref>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or(MALFORMED)?))
    }

    fn pop_to_mark(&mut self) -> Step<Vec<Ref>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop(count.ok_or(MALFORMED)?)
    }

    fn top(&self) -> Step<Ref> {
        self.stack.last().copied().ok_or(MALFORMED)
    }

    /// Runs one opcode, and returns the value that it makes, if any.
    fn step(&mut self, opcode: u8) -> Step<Option<Value<'a>>> {
        let object = |class, arguments| Value::Object { class, arguments, state: None, items: Vec::new() };
        Ok(Some(match opcode {
            b'N' => Value::None,
            0x88 | 0x89 => Value::Int(i64::from(opcode == 0x88)),
            b'K' => Value::Int(self.unsigned(1)? as i64),
            b'M' => Value::Int(self.unsigned(2)? as i64),
            b'J' => Value::Int(i64::from(self.unsigned(4)? as i32)),
            // A long integer that is no count, such as torch's magic number.
            0x8a => match self.unsigned(1)? {
                length @ ..=7 => Value::Int(self.unsigned(length)? as i64),
                length => self.take(length).map(|_| Value::None)?,
            },
            b'G' => self.take(8).map(|_| Value::None)?,
            // Texts stay in UTF-8.
            b'U' | b'C' | 0x8c | b'T' | b'B' | b'X' | 0x8d | 0x8e => {
                let digits = [1, 1, 1, 4, 4, 4, 8, 8].into_iter().zip(b"UC\x8cTBX\x8d\x8e").find(|it| *it.1 == opcode);
                let length = self.unsigned(digits.map_or(0, |it| it.0))?;
                Value::Bytes(self.take(length)?)
            }
            0x93 => {
                let name = self.pop(2)?[1];
                if let Value::Bytes(class) = self.values[name] { Value::Bytes(class) } else { return Err(MALFORMED) }
            }
            // The name of something outside the pickle.
            b'Q' => Value::Sequence(self.pop(1)?),
            // A module's name, and then a class's.
            b'c' => Value::Bytes(self.line().and_then(|_| self.line())?),
            b')' | b']' => Value::Sequence(Vec::new()),
            0x85..=0x87 => Value::Sequence(self.pop(usize::from(opcode - 0x84))?),
            b't' => Value::Sequence(self.pop_to_mark()?),
            b'}' => object(&b"dict"[..], None),
            b'R' | 0x81 => {
                let call = self.pop(2)?;
                let Value::Bytes(class) = self.values[call[0]] else { return Err(MALFORMED) };
                object(class, Some(call[1]))
            }
            _ => return self.change(opcode).map(|()| None),
        }))
    }

    /// The opcodes that make no value.
    fn change(&mut self, opcode: u8) -> Step<()> {
        match opcode {
            0x80 => _ = self.take(1)?,
            0x95 => _ = self.take(8)?,
            0x94 => _ = self.memo.insert(self.memo.len(), self.top()?),
            b'(' => self.marks.push(self.stack.len()),
            b'q' | b'r' => {
                let key = self.unsigned(if opcode == b'q' { 1 } else { 4 })?;
                self.memo.insert(key, self.top()?);
            }
            b'h' | b'j' => {
                let key = self.unsigned(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or(MALFORMED)?);
            }
            b'a' | b'b' | b's' | b'e' | b'u' => {
                let added = match opcode {
                    b'a' | b'b' => self.pop(1),
                    b's' => self.pop(2),
                    _ => self.pop_to_mark(),
                }?;
                let top = self.top()?;
                match (opcode, &mut self.values[top]) {
                    (b'a' | b'e', Value::Sequence(list)) => list.extend(added),
                    (b'b', Value::Object { state, .. }) => *state = Some(added[0]),
                    (b's' | b'u', Value::Object { items, .. }) => {
                        items.extend(added.as_chunks().0.iter().map(|&[key, value]| (key, value)))
                    }
                    _ => return Err(MALFORMED),
                }
            }
            _ => return Err("is not a pickle of arrays in protocol 2 to 4, as the published files are"),
        }
        Ok(())
    }
}

impl<'a> Pickle<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, &'static str> {
        let mut machine =
            Machine { rest: bytes, values: Vec::new(), stack: Vec::new(), marks: Vec::new(), memo: HashMap::new() };
        loop {
            let opcode = machine.take(1)?[0];
            if opcode == b'.' {
                return Ok(Self { root: machine.top()?, values: machine.values, rest: machine.rest });
            }
            if let Some(value) = machine.step(opcode)? {
                machine.stack.push(machine.values.len());
                machine.values.push(value);
            }
        }
    }

    pub fn count(&self, at: Ref) -> Option<usize> {
        if let Value::Int(value) = self.values[at] { value.try_into().ok() } else { None }
    }

    pub fn sequence(&self, at: Ref) -> Option<&[Ref]> {
        if let Value::Sequence(items) = &self.values[at] { Some(items) } else { None }
    }

    pub fn counts(&self, at: Ref) -> Option<Vec<usize>> {
        self.sequence(at)?.iter().map(|&item| self.count(item)).collect()
    }

    pub fn items(&self, at: Ref) -> Option<&[(Ref, Ref)]> {
        if let Value::Object { items, .. } = &self.values[at] { Some(items) } else { None }
    }

    pub fn bytes(&self, at: Ref) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) = self.values[at] { Some(bytes) } else { None }
    }

    /// The arguments and the state of an object of the class `name`.
    fn object(&self, at: Ref, name: &str) -> Option<(Ref, Ref)> {
        match self.values[at] {
            Value::Object { class, arguments, state, .. } if class == name.as_bytes() => arguments.zip(state),
            _ => None,
        }
    }

    /// An attribute of an object of the class `class`.
    pub fn attribute(&self, at: Ref, class: &str, name: &str) -> Option<Ref> {
        self.entry(self.object(at, class)?.1, name)
    }

    /// The arguments of a call of `name`.
    pub fn call(&self, at: Ref, name: &str) -> Option<&[Ref]> {
        match self.values[at] {
            Value::Object { class, arguments, .. } if class == name.as_bytes() => self.sequence(arguments?),
            _ => None,
        }
    }

    /// The value of a dict for the text `key`.
    pub fn entry(&self, at: Ref, key: &str) -> Option<Ref> {
        self.items(at)?.iter().find(|(own, _)| self.bytes(*own) == Some(key.as_bytes())).map(|&(_, value)| value)
    }

    /// Below protocol 3, Python 3 writes bytes as a call that encodes a text as Latin-1.
    fn raw_bytes(&self, at: Ref) -> Option<Cow<'a, [u8]>> {
        let Some(call) = self.call(at, "encode") else {
            return self.bytes(at).or(self.call(at, "bytes").map(|_| &[][..])).map(Cow::from);
        };
        str::from_utf8(self.bytes(*call.first()?)?).ok()?.chars().map(|letter| u8::try_from(letter).ok()).collect()
    }

    /// The shape and the elements of a little-endian NumPy array, in row-major order.
    pub fn array(&self, at: Ref) -> Option<(Vec<usize>, Vec<f64>)> {
        self.array_of(at, |value| value)
    }

    /// [`Self::array`], with each element converted.
    pub fn array_of<T: Copy>(&self, at: Ref, convert: impl Fn(f64) -> T) -> Option<(Vec<usize>, Vec<T>)> {
        let &[_, shape, dtype, fortran, data] = self.sequence(self.object(at, "_reconstruct")?.1)? else { return None };
        let (arguments, layout) = self.object(dtype, "dtype")?;
        let (shape, data, order) =
            (self.counts(shape)?, self.raw_bytes(data)?, self.bytes(*self.sequence(layout)?.get(1)?)?);
        let values = elements(self.bytes(*self.sequence(arguments)?.first()?)?, &data, convert)?;
        let count = shape.iter().try_fold(1usize, |all, &axis| all.checked_mul(axis))?;
        let values = match (self.count(fortran)?, &shape[..]) {
            _ if order != b"<" || values.len() != count => return None,
            (0, _) | (_, [_]) => values,
            (_, &[rows, width]) => (0..count).map(|at| values[at % width * rows + at / width]).collect(),
            _ => return None,
        };
        Some((shape, values))
    }
}

/// Little-endian numbers of a type as NumPy names it.
pub(crate) fn elements<T>(kind: &[u8], data: &[u8], convert: impl Fn(f64) -> T) -> Option<Vec<T>> {
    Some(match kind {
        b"i4" => data.as_chunks().0.iter().map(|&bytes| convert(i32::from_le_bytes(bytes).into())).collect(),
        b"i8" => data.as_chunks().0.iter().map(|&bytes| convert(i64::from_le_bytes(bytes) as f64)).collect(),
        b"f4" => data.as_chunks().0.iter().map(|&bytes| convert(f32::from_le_bytes(bytes).into())).collect(),
        b"f8" => data.as_chunks().0.iter().map(|&bytes| convert(f64::from_le_bytes(bytes))).collect(),
        _ => return None,
    })
}
