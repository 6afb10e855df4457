//! What names stand for while text is read.

use hashbrown::HashMap;

/// A map from names. Nearly all are one prefix and a number, such as `%12` or `loc345`, and those need no hashing.
pub(super) struct NameTable<'a, T> {
    prefix: &'static [u8],
    numbered: Vec<Option<T>>,
    others: HashMap<&'a [u8], T>,
}

impl<'a, T: Copy> NameTable<'a, T> {
    pub fn new(prefix: &'static [u8]) -> Self {
        Self { prefix, numbered: Vec::new(), others: HashMap::new() }
    }

    /// Longer numbers are hashed, so that one name cannot ask for a huge table.
    #[inline(always)]
    fn number(&self, name: &[u8]) -> Option<usize> {
        let (prefix, digits) = name.split_at_checked(self.prefix.len())?;
        let is_plain = matches!(digits, [_] | [b'1'..=b'9', ..]) && digits.len() <= 6 && prefix.iter().eq(self.prefix);
        if !is_plain {
            return None;
        }
        let push = |number: usize, digit: &u8| digit.is_ascii_digit().then(|| number * 10 + usize::from(digit - b'0'));
        digits.iter().try_fold(0, push)
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<T> {
        match self.number(name) {
            Some(number) => *self.numbered.get(number)?,
            None => self.others.get(name).copied(),
        }
    }

    /// Returns what the name stood for before.
    #[inline]
    pub fn insert(&mut self, name: &'a [u8], value: T) -> Option<T> {
        let Some(number) = self.number(name) else { return self.others.insert(name, value) };
        if number == self.numbered.len() {
            self.numbered.push(Some(value));
            return None;
        }
        if number > self.numbered.len() {
            self.numbered.resize(number + 1, None);
        }
        self.numbered[number].replace(value)
    }

    #[inline]
    pub fn remove(&mut self, name: &[u8]) {
        match self.number(name) {
            Some(number) => _ = self.numbered.get_mut(number).map(Option::take),
            None => _ = self.others.remove(name),
        }
    }

    /// How many entries [`clear`](Self::clear) goes over.
    pub fn room(&self) -> usize {
        self.numbered.len() + self.others.capacity()
    }

    pub fn clear(&mut self) {
        self.numbered.clear();
        self.others.clear();
    }
}
